package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Chart is series on one pair of axes.
type Chart struct {
	Caption, XLabel, YLabel string
	Series                  []Series
	Names                   []string // of the bars, or nil
	LogX                    bool
	Small                   bool // one of several side by side, which all run from −1 to 1
}

// A Mark is how a series is drawn.
type Mark int

// The marks. Bars stand at 0, 1, 2, ….
const (
	Line Mark = iota
	Dashes
	Dots
	Marker
	Bars
)

// A Series has its name in the legend, unless that is empty. Without X, its points are numbered from 1.
type Series struct {
	Name string
	Mark Mark
	X, Y []float64
}

// Okabe and Ito's colours, which the colour-blind can tell apart, and a few more.
var palette = []uint32{0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0x1c2430, 0x999933, 0x882255, 0x8c8c8c, 0x5b3fd1, 0x8c5a2b, 0xd9c300}

func colour(series int) color.NRGBA {
	rgb := palette[series%len(palette)]
	return color.NRGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 255}
}

func cssColour(series int) template.CSS {
	return template.CSS(fmt.Sprintf("background: #%06x", palette[series%len(palette)]))
}

// SVG draws the chart. The library escapes its text.
func (c Chart) SVG() (template.HTML, error) {
	width, height := vg.Length(380), vg.Length(230)
	p := c.axes()
	if c.Small {
		width, height, p.Y.Min, p.Y.Max = 270, 125, -1, 1
	}
	for i, series := range c.Series {
		marks, err := series.plotter(i, width)
		if err != nil {
			return "", err
		}
		p.Add(marks)
	}
	if c.LogX && p.X.Min > 0 && p.X.Min < p.X.Max {
		p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: 1}
	}
	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 0, -4, 0, -4))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return "", err
	}
	// Inside HTML it needs neither the prologue nor the namespaces.
	_, element, _ := strings.Cut(svg.String(), "<svg")
	_, body, _ := strings.Cut(element, ">")
	return template.HTML(fmt.Sprintf(`<svg viewBox="0 0 %g %g" role="img">%s`, width, height, body)), nil
}

func (c Chart) axes() *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = c.XLabel, c.YLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font.Variant, axis.Label.TextStyle.Font.Size = "Sans", 10
		axis.Tick.Label.Font.Variant, axis.Tick.Label.Font.Size = "Sans", 9
		axis.Tick.Length, axis.Color, axis.Tick.Color = 4, color.Gray{150}, color.Gray{150}
		axis.Tick.Marker, axis.Label.Padding = shortTicks{}, 5
	}
	if c.Names != nil {
		const mostNames, mostLetters = 24, 12
		var ticks plot.ConstantTicks
		for i := 0; i < len(c.Names); i += 1 + (len(c.Names)-1)/mostNames {
			name := []rune(strings.Join(strings.Fields(c.Names[i]), " "))
			if len(name) > mostLetters {
				name = append(name[:mostLetters-1], '…')
			}
			if ticks = append(ticks, plot.Tick{Value: float64(i), Label: string(name)}); len(name)*min(len(c.Names), mostNames) > 40 {
				p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
			}
		}
		p.X.Tick.Marker = ticks
	}
	return p
}

// shortTicks are the library's major ticks, without trailing zeros.
type shortTicks struct{}

func (shortTicks) Ticks(low, high float64) []plot.Tick {
	ticks := slices.DeleteFunc(plot.DefaultTicks{}.Ticks(low, high), plot.Tick.IsMinor)
	for i := range ticks {
		ticks[i].Label = strconv.FormatFloat(ticks[i].Value, 'g', 5, 64)
	}
	return ticks
}

func (s Series) plotter(index int, width vg.Length) (plot.Plotter, error) {
	var points plotter.XYs
	heights := make(plotter.Values, len(s.Y))
	for i, y := range s.Y {
		x := float64(i + 1)
		if s.X != nil {
			x = s.X[i]
		}
		if plotter.CheckFloats(x, y) == nil {
			points, heights[i] = append(points, plotter.XY{X: x, Y: y}), y
		}
	}
	ink := colour(index)
	switch s.Mark {
	case Bars:
		bars, err := plotter.NewBarChart(heights, min(0.65*width/vg.Length(len(s.Y)), 30))
		if err == nil {
			bars.Color, bars.LineStyle.Width = ink, 0
		}
		return bars, err
	case Marker:
		return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: 4, Shape: draw.PyramidGlyph{}}}, nil
	case Dots:
		ink.A = 190
		shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}
		return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: 2.2, Shape: shapes[index%len(shapes)]}}, nil
	}
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: ink, Width: 1.4}}
	if s.Mark == Dashes {
		line.Dashes = []vg.Length{4, 2}
	}
	return line, nil
}
