package page

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// A Scalp shows gains from −1 to 1 on a head that is seen from above, with the nose at the top.
type Scalp struct {
	Channels []string
	Gains    []float64
	Points   map[int]recording.ScalpPoint // of the channels that have one
}

func (Scalp) size() (width, height vg.Length) { return smallWidth, 150 + barHeight }

func (s Scalp) csvRows() [][]string {
	rows := [][]string{{"channel", "x", "y", "gain"}}
	for i, name := range s.Channels {
		rows = append(rows, []string{EscapeCell(name), "", "", FormatFloat(s.Gains[i])})
		if p, has := s.Points[i]; has {
			rows[i+1][1], rows[i+1][2] = FormatFloat(p.X), FormatFloat(p.Y)
		}
	}
	return rows
}

// field returns a function that interpolates the gains. It uses Gaussians about as wide as the electrodes are apart,
// so the map fades where there are no electrodes.
func (s Scalp) field() func(p recording.ScalpPoint) float64 {
	// The widths are in radii of the head. The ridge keeps the kernel invertible where electrodes nearly coincide.
	const narrowest, widest, ridge = 0.12, 0.3, 1e-3
	channels := slices.Sorted(maps.Keys(s.Points))
	distances := func(p recording.ScalpPoint) []float64 {
		return lists.Map(channels, func(i int) float64 { return math.Hypot(p.X-s.Points[i].X, p.Y-s.Points[i].Y) })
	}
	nearest := lists.Map(channels, func(i int) float64 { return slices.Sorted(slices.Values(distances(s.Points[i])))[1] })
	width := min(max(slices.Sorted(slices.Values(nearest))[len(nearest)/2], narrowest), widest)
	bumps := func(p recording.ScalpPoint) []float64 {
		return lists.Map(distances(p), func(distance float64) float64 { return math.Exp(-distance * distance / (2 * width * width)) })
	}
	kernel, weights := mat.NewDense(len(channels), len(channels), nil), mat.NewVecDense(len(channels), nil)
	for row, i := range channels {
		kernel.SetRow(row, bumps(s.Points[i]))
		kernel.Set(row, row, 1+ridge)
	}
	_ = weights.SolveVec(kernel, mat.NewVecDense(len(channels), lists.Pick(s.Gains, channels)))
	return func(p recording.ScalpPoint) float64 { return floats.Dot(bumps(p), weights.RawVector().Data) }
}

func (s Scalp) draw(c draw.Canvas) {
	const radius, cells, rim = 66, 132, 1.06 // the head ends a little below the lowest electrodes
	centre, field := vg.Point{X: c.Center().X, Y: c.Min.Y + barHeight + radius + 4}, s.field()
	onPage := func(p recording.ScalpPoint) vg.Point {
		return centre.Add(vg.Point{X: vg.Length(p.X), Y: vg.Length(p.Y)}.Scale(radius / rim))
	}
	places := floats.Span(make([]float64, cells), -rim*(1-1.0/cells), rim*(1-1.0/cells))
	paint(c, vg.Rectangle{Min: onPage(recording.ScalpPoint{X: -rim, Y: -rim}), Max: onPage(recording.ScalpPoint{X: rim, Y: rim})},
		lists.Map(places, func(down float64) []float64 {
			return lists.Map(places, func(x float64) float64 {
				if math.Hypot(x, down) > rim {
					return 0
				}
				return field(recording.ScalpPoint{X: x, Y: -down})
			})
		}))
	var outline vg.Path
	outline.Move(centre.Add(vg.Point{X: radius}))
	outline.Arc(centre, radius, 0, 2*math.Pi)
	c.SetLineStyle(draw.LineStyle{Color: ink, Width: 1.3})
	c.Stroke(outline)
	nose := []recording.ScalpPoint{{X: -0.13, Y: rim - 0.01}, {Y: rim + 0.14}, {X: 0.13, Y: rim - 0.01}}
	c.StrokeLines(draw.LineStyle{Color: ink, Width: 1.3}, lists.Map(nose, onPage))
	for _, i := range slices.Sorted(maps.Keys(s.Points)) {
		c.DrawGlyph(draw.GlyphStyle{Color: ink, Radius: 0.9, Shape: draw.CircleGlyph{}}, onPage(s.Points[i]))
		if s.Gains[i] == floats.Max(s.Gains) {
			c.FillText(textStyle(text.XCenter, text.YBottom), onPage(s.Points[i]).Add(vg.Point{Y: 2}), label(s.Channels[i], 8))
		}
	}
	colourBar(c, 1, "gain")
}
