package page

// Maps of the scalp, and of regions by regions.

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

// paint fills a rectangle with rows of values from −1 to 1, the first at the top. Each shade is one path, which keeps the file small.
func paint(c draw.Canvas, area vg.Rectangle, rows [][]float64) {
	width, height := area.Size().X/vg.Length(len(rows[0])), area.Size().Y/vg.Length(len(rows))
	paths := map[int]vg.Path{}
	for r, row := range rows {
		levels := lists.Map(row, func(value float64) int { return int(math.Round(shades * max(-1, min(value, 1)))) })
		for from, to := 0, 0; from < len(levels); from = to {
			for to < len(levels) && levels[to] == levels[from] {
				to++
			}
			y, path := area.Max.Y-(vg.Length(r)+0.5)*height, paths[levels[from]]
			path.Move(vg.Point{X: area.Min.X + vg.Length(from)*width, Y: y})
			path.Line(vg.Point{X: area.Min.X + vg.Length(to)*width, Y: y})
			paths[levels[from]] = path
		}
	}
	delete(paths, 0)
	for _, level := range slices.Sorted(maps.Keys(paths)) {
		c.SetLineStyle(draw.LineStyle{Color: shade(level), Width: height + min(0.3, height/4)}) // so that no seam shows
		c.Stroke(paths[level])
	}
}

// colourBar stands at the canvas's foot.
func colourBar(c draw.Canvas, limit float64, name string) {
	const width, height = 90, 6
	middle, foot := c.Center().X, c.Min.Y+lineHeight+2
	bar := vg.Rectangle{Min: vg.Point{X: middle - width/2, Y: foot}, Max: vg.Point{X: middle + width/2, Y: foot + height}}
	paint(c, bar, [][]float64{floats.Span(make([]float64, 2*shades+1), -1, 1)})
	c.FillText(typeStyle(text.XRight, text.YCenter), vg.Point{X: bar.Min.X - 4, Y: foot + height/2}, short(-limit))
	c.FillText(typeStyle(text.XLeft, text.YCenter), vg.Point{X: bar.Max.X + 4, Y: foot + height/2}, short(limit))
	c.FillText(typeStyle(text.XCenter, text.YBottom), vg.Point{X: middle, Y: c.Min.Y + 1}, name)
}

const barHeight = 26

// A Scalp shows gains from −1 to 1 on a head that is seen from above, with the nose at the top.
type Scalp struct {
	Channels []string
	Gains    []float64
	Points   map[int]recording.ScalpPoint // of the channels that have one
}

func (Scalp) size() (width, height vg.Length) { return smallWidth, 150 + barHeight }

func (s Scalp) numbers() [][]string {
	rows := [][]string{{"channel", "x", "y", "gain"}}
	for i, name := range s.Channels {
		rows = append(rows, []string{AsText(name), "", "", number(s.Gains[i])})
		if p, has := s.Points[i]; has {
			rows[i+1][1], rows[i+1][2] = number(p.X), number(p.Y)
		}
	}
	return rows
}

// field interpolates by Gaussians about as wide as the electrodes are apart, so that it fades where there are none.
func (s Scalp) field() func(p recording.ScalpPoint) float64 {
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
	_ = weights.SolveVec(kernel, mat.NewVecDense(len(channels), lists.Pick(s.Gains, channels))) // the ridge keeps it regular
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
			c.FillText(typeStyle(text.XCenter, text.YBottom), onPage(s.Points[i]).Add(vg.Point{Y: 2}), label(s.Channels[i], 8))
		}
	}
	colourBar(c, 1, "gain")
}

// A Grid shows a value for each pair of regions.
type Grid struct {
	Names  []string
	Values [][]float64
	What   string
}

func (Grid) size() (width, height vg.Length) { return chartWidth, chartWidth + barHeight }

func (g Grid) numbers() [][]string {
	rows := [][]string{append([]string{g.What}, lists.Map(g.Names, AsText)...)}
	for i, values := range g.Values {
		rows = append(rows, append([]string{AsText(g.Names[i])}, lists.Map(values, number)...))
	}
	return rows
}

func (g Grid) draw(c draw.Canvas) {
	const mostNames, mostLetters = 25, 12
	beside, beneath := typeStyle(text.XRight, text.YCenter), typeStyle(text.XRight, text.YCenter)
	beneath.Rotation = math.Pi / 2
	margin := 6 + slices.Max(lists.Map(g.Names, func(name string) vg.Length { return beside.Width(label(name, mostLetters)) }))
	area := draw.Crop(c, margin, -6, barHeight+margin, -6).Rectangle
	limit := roundStep(max(floats.Norm(slices.Concat(g.Values...), math.Inf(1)), 1e-9))
	paint(c, area, lists.Map(g.Values, func(row []float64) []float64 { return floats.ScaleTo(make([]float64, len(row)), 1/limit, row) }))
	c.SetLineStyle(draw.LineStyle{Color: faint, Width: 0.5})
	c.Stroke(area.Path())
	for i := 0; i < len(g.Names); i += int(roundStep(math.Ceil(float64(len(g.Names)) / mostNames))) {
		along := area.Size().X * (vg.Length(i) + 0.5) / vg.Length(len(g.Names))
		c.FillText(beside, vg.Point{X: area.Min.X - 3, Y: area.Max.Y - along}, label(g.Names[i], mostLetters))
		c.FillText(beneath, vg.Point{X: area.Min.X + along, Y: area.Min.Y - 3}, label(g.Names[i], mostLetters))
	}
	colourBar(c, limit, g.What)
}
