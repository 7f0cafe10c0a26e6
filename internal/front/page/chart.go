package page

import (
	"cmp"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Chart is series on one pair of axes.
type Chart struct {
	XLabel, YLabel string
	Series         []Series
	Names          []string // of the bars, or nil
	LogX           bool
	// XRange and YRange are shown at least, unless they are zero.
	XRange, YRange [2]float64
	Small          bool // one of four side by side
}

// A Mark is how a series is drawn.
type Mark int

// The marks.
const (
	Line Mark = iota
	Dashes
	Dots
	LineAndDots
	Marker
	Bars  // which stand at X, or without it at 0, 1, 2, …
	Guide // a grey line, such as chance
	Spans // grey bands, each from one X to the next
)

// A Series has its name in the legend, unless that is empty. Without X, its points are numbered from 1.
type Series struct {
	Name string
	Mark Mark
	X, Y []float64
}

const chartWidth, smallWidth = 360, 176

func (c Chart) size() (width, height vg.Length) {
	width, height = chartWidth, 215
	if c.Small {
		width, height = smallWidth, 150
	}
	_, lines := c.legend(width)
	return width, height + vg.Length(lines)*lineHeight
}

const keyWidth = 18

// legend returns where each named series stands, across and in lines from the first, and how many lines there are.
func (c Chart) legend(width vg.Length) (places map[int]vg.Point, lines int) {
	places, across := map[int]vg.Point{}, width
	for i, series := range c.Series {
		if series.Name == "" {
			continue
		}
		needs := keyWidth + typeStyle(text.XLeft, text.YCenter).Width(label(series.Name, int(width)/7)) + 10
		if across+needs > width {
			across, lines = 0, lines+1
		}
		places[i], across = vg.Point{X: across, Y: vg.Length(lines - 1)}, across+needs
	}
	return places, lines
}

func (c Chart) draw(canvas draw.Canvas) {
	p, width := c.axes(), canvas.Size().X
	places, lines := c.legend(width)
	coloured := 0
	for i, series := range c.Series {
		marks := series.plotter(coloured)
		if series.Mark != Guide && series.Mark != Spans {
			coloured++
		}
		p.Add(marks)
		if place, isNamed := places[i]; isNamed {
			y := (vg.Length(lines) - place.Y - 0.5) * lineHeight
			key := draw.Canvas{Canvas: canvas.Canvas}
			key.Min, key.Max = vg.Point{X: place.X, Y: y - 3}, vg.Point{X: place.X + keyWidth - 4, Y: y + 3}
			marks.Thumbnail(&key)
			canvas.FillText(typeStyle(text.XLeft, text.YCenter), vg.Point{X: place.X + keyWidth, Y: y}, label(series.Name, int(width)/7))
		}
	}
	widen(&p.X, c.XRange)
	widen(&p.Y, c.YRange)
	if c.LogX && p.X.Min > 0 && p.X.Min < p.X.Max {
		p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decadeTicks)
	}
	p.Draw(draw.Crop(canvas, 0, -4, vg.Length(lines)*lineHeight+3, -4))
}

func widen(axis *plot.Axis, to [2]float64) {
	if to != [2]float64{} {
		axis.Min, axis.Max = min(axis.Min, to[0]), max(axis.Max, to[1])
	}
}

func (c Chart) axes() *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = label(c.XLabel, 60), label(c.YLabel, 45)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		style := typeStyle(0, 0)
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.TextStyle.Color, axis.Tick.Label.Color = style.Font, style.Font, ink, ink
		axis.Tick.Length, axis.Color, axis.Tick.Color = 4, faint, faint
		axis.Tick.Marker, axis.Label.Padding = plot.TickerFunc(roundTicks), 5
	}
	if c.Names != nil {
		width, _ := c.size()
		mostNames, letters := int(width)/14, 0
		var ticks plot.ConstantTicks
		for i := 0; i < len(c.Names); i += 1 + (len(c.Names)-1)/mostNames {
			ticks = append(ticks, plot.Tick{Value: float64(i), Label: label(c.Names[i], 12)})
			letters = max(letters, len([]rune(label(c.Names[i], 12))))
		}
		if p.X.Tick.Marker = ticks; letters*len(ticks) > int(width)/8 {
			p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
		}
	}
	return p
}

func (s Series) x(i int) float64 {
	switch {
	case s.X != nil:
		return s.X[i]
	case s.Mark == Bars:
		return float64(i)
	}
	return float64(i + 1)
}

func (c Chart) numbers() [][]string {
	rows := [][]string{{"series", AsText(cmp.Or(c.XLabel, "x")), AsText(cmp.Or(c.YLabel, "y"))}}
	for _, s := range c.Series {
		for i := range max(len(s.X), len(s.Y)) {
			row := []string{AsText(s.Name), number(s.x(i)), ""}
			if s.Mark == Bars && c.Names != nil {
				row[1] = AsText(c.Names[i])
			}
			if s.Y != nil {
				row[2] = number(s.Y[i])
			}
			rows = append(rows, row)
		}
	}
	return rows
}

type marks interface {
	plot.Plotter
	plot.Thumbnailer
}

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
		return barsAt(points, own, s.X == nil)
	case Spans:
		return spans(s.X)
	case Marker:
		dots.Color, dots.Radius, dots.Shape = ink, 4, draw.PyramidGlyph{}
		return dots
	case Dots:
		own.A = 190
		dots.Color = own
		return dots
	case LineAndDots:
		return dotted{line, dots}
	case Dashes:
		line.Dashes = []vg.Length{4, 2}
	case Guide:
		line.Color, line.Width, line.Dashes = faint, 1, []vg.Length{3, 3}
	}
	return line
}

// barsAt makes a histogram's bars touch, and leaves room between named ones.
func barsAt(points plotter.XYs, fill color.Color, areApart bool) marks {
	reach := 0.4
	if !areApart && len(points) > 1 {
		reach = 0.48 * (points[1].X - points[0].X)
	}
	bars := &plotter.Polygon{Color: fill}
	for _, p := range points {
		left, right := p.X-reach, p.X+reach
		bars.XYs = append(bars.XYs, plotter.XYs{{X: left}, {X: left, Y: p.Y}, {X: right, Y: p.Y}, {X: right}})
	}
	return bars
}

type dotted struct {
	*plotter.Line
	dots *plotter.Scatter
}

func (d dotted) Plot(c draw.Canvas, p *plot.Plot) {
	d.Line.Plot(c, p)
	d.dots.Plot(c, p)
}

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
