package page

// This file draws one series of a chart.

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func (s Series) x(i int) float64 {
	switch {
	case s.X != nil:
		return s.X[i]
	case s.Mark == Bars:
		return float64(i)
	}
	return float64(i + 1)
}

type marks interface {
	plot.Plotter
	plot.Thumbnailer
}

// plotter returns what draws the series, in the colour and shape with the given index.
func (s Series) plotter(index int) marks {
	var points plotter.XYs
	for i, y := range s.Y {
		if plotter.CheckFloats(s.x(i), y) == nil {
			points = append(points, plotter.XY{X: s.x(i), Y: y})
		}
	}
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}
	own := colour(index)
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: own, Width: 1.4}}
	dots := &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: own, Radius: 2.2, Shape: shapes[index%len(shapes)]}}
	switch s.Mark {
	case Bars:
		return newBars(points, own, s.X == nil)
	case Spans:
		return spans(s.X)
	case Dots:
		own.A = 190
		dots.Color = own
		return dots
	case LineAndDots:
		return lineWithDots{line, dots}
	case Dashes:
		line.Dashes = []vg.Length{4, 2}
	case Guide:
		line.Color, line.Width, line.Dashes = faint, 1, []vg.Length{3, 3}
	}
	return line
}

// newBars returns bars at the points. A histogram's bars nearly touch, and separate ones leave room between them.
func newBars(points plotter.XYs, fill color.Color, separate bool) marks {
	reach := 0.4
	if !separate && len(points) > 1 {
		reach = 0.48 * (points[1].X - points[0].X)
	}
	bars := &plotter.Polygon{Color: fill}
	for _, p := range points {
		left, right := p.X-reach, p.X+reach
		bars.XYs = append(bars.XYs, plotter.XYs{{X: left}, {X: left, Y: p.Y}, {X: right, Y: p.Y}, {X: right}})
	}
	return bars
}

type lineWithDots struct {
	*plotter.Line
	dots *plotter.Scatter
}

func (d lineWithDots) Plot(c draw.Canvas, p *plot.Plot) {
	d.Line.Plot(c, p)
	d.dots.Plot(c, p)
}

// spans shades the intervals from its first value to its second, from its third to its fourth, and so on.
type spans []float64

var spanColour = color.NRGBA{0, 0, 0, 28}

func (s spans) Plot(c draw.Canvas, p *plot.Plot) {
	across, _ := p.Transforms(&c)
	for i := 0; i+1 < len(s); i += 2 {
		c.SetColor(spanColour)
		c.Fill(vg.Rectangle{Min: vg.Point{X: across(s[i]), Y: c.Min.Y}, Max: vg.Point{X: across(s[i+1]), Y: c.Max.Y}}.Path())
	}
}

func (spans) Thumbnail(c *draw.Canvas) {
	c.SetColor(spanColour)
	c.Fill(c.Path())
}
