package page

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Timeline draws intervals of time as coloured bars over grey ones, in one row for each name.
type Timeline struct {
	Rows         []string
	Behind, Bars []Bar
	Seconds      float64
}

// A Bar lies in one row, from one time to another.
type Bar struct {
	Row      int
	From, To float64
}

func (t Timeline) size() (width, height vg.Length) {
	return 2 * chartWidth, 36 + 16*vg.Length(len(t.Rows))
}

func (t Timeline) draw(canvas draw.Canvas) {
	p := Chart{XLabel: "seconds"}.axes()
	var ticks plot.ConstantTicks
	for row, name := range t.Rows {
		ticks = append(ticks, plot.Tick{Value: float64(-row), Label: label(name, 16)})
	}
	p.Add(t)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0, max(t.Seconds, 1), 0.5-float64(len(t.Rows)), 0.5, ticks
	p.Draw(draw.Crop(canvas, 0, -8, 0, -2))
}

// Plot implements plot.Plotter.
func (t Timeline) Plot(c draw.Canvas, p *plot.Plot) {
	across, up := p.Transforms(&c)
	fill := func(b Bar, reach float64, with color.Color) {
		c.SetColor(with)
		from, to := across(max(b.From, 0)), across(min(b.To, p.X.Max))
		bottom, top := up(float64(-b.Row)-reach), up(float64(-b.Row)+reach)
		c.Fill(vg.Rectangle{Min: vg.Point{X: from, Y: bottom}, Max: vg.Point{X: max(from, to), Y: top}}.Path())
	}
	for _, b := range t.Behind {
		fill(b, 0.45, color.NRGBA{0, 0, 0, 45})
	}
	for _, b := range t.Bars {
		fill(b, 0.22, colour(b.Row))
	}
}

func (t Timeline) csvRows() [][]string {
	rows := [][]string{{"kind", "class", "from", "to"}}
	for i, bars := range [][]Bar{t.Behind, t.Bars} {
		for _, b := range bars {
			rows = append(rows, []string{[]string{"asked for", "decided"}[i], EscapeCell(t.Rows[b.Row]), FormatFloat(b.From), FormatFloat(b.To)})
		}
	}
	return rows
}
