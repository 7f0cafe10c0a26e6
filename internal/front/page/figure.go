package page

// What all figures share: their type, their colours, and their files.

import (
	"fmt"
	"image/color"
	"math"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Drawing is what a figure shows.
type Drawing interface {
	// size is in points. The page does not scale it, so that all type has one size.
	size() (width, height vg.Length)
	draw(c draw.Canvas)
	// numbers are all that is drawn, under a header.
	numbers() [][]string
}

// A Figure is a drawing with its caption. Its files are named by its Name, which must not come from a user.
type Figure struct {
	Name, Caption string
	Drawing
}

const typeSize, lineHeight = 9, 12

var ink, faint = rgb(0x1c2430), rgb(0x8c8c8c)

func rgb(code uint32) color.NRGBA {
	return color.NRGBA{uint8(code >> 16), uint8(code >> 8), uint8(code), 255}
}

// palette has Okabe and Ito's colours, which the colour-blind can tell apart. Beyond those, series differ in their shapes.
var palette = []uint32{0x0072b2, 0xe69f00, 0x009e73, 0xd55e00, 0xcc79a7, 0x56b4e9, 0x000000, 0xf0e442}

func colour(series int) color.NRGBA { return rgb(palette[series%len(palette)]) }

// shades is how many a map has on either side of white.
const shades = 8

// shade goes from the palette's blue at −shades through white to its vermilion.
func shade(level int) color.NRGBA {
	end, share := colour(3), math.Abs(float64(level))/shades
	if level < 0 {
		end = colour(0)
	}
	mixed := func(part uint8) uint8 { return uint8(math.Round(255 - share*float64(255-part))) }
	return color.NRGBA{mixed(end.R), mixed(end.G), mixed(end.B), 255}
}

func typeStyle(x text.XAlignment, y text.YAlignment) text.Style {
	sans := font.Font{Typeface: "Liberation", Variant: "Sans", Size: typeSize}
	return text.Style{Color: ink, Font: sans, XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler}
}

// label makes a user's text fit a drawing: one line, and not too long.
func label(name string, mostLetters int) string {
	letters := []rune(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsGraphic(r) }), " "))
	if len(letters) > mostLetters {
		letters = append(letters[:mostLetters-1], '…')
	}
	return string(letters)
}

// body is the figure's SVG without its outer element. The library escapes the text.
func (f Figure) body() (string, error) {
	canvas := vgsvg.New(f.size())
	f.draw(draw.New(canvas))
	var svg strings.Builder
	_, err := canvas.WriteTo(&svg)
	_, element, _ := strings.Cut(svg.String(), "<svg")
	_, body, _ := strings.Cut(element, ">")
	return strings.TrimSuffix(strings.TrimSpace(body), "</svg>"), err
}

func (f Figure) dimensions() string {
	width, height := f.size()
	return fmt.Sprintf(`width="%gpt" height="%gpt" viewBox="0 0 %[1]g %[2]g"`, width, height)
}

func number(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

// roundStep is the least of 1, 2 or 5 times a power of ten that reaches a size.
func roundStep(size float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(size)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= size*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

func short(value float64) string {
	return strings.Replace(strconv.FormatFloat(value+0, 'g', 6, 64), "-", "−", 1)
}

// roundTicks are up to seven multiples of a round step.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	const most, rounding = 7, 1e-6
	step := roundStep((high - low) / (most - 1))
	for k := math.Ceil(low/step - rounding); k <= high/step+rounding && len(ticks) < most; k++ {
		ticks = append(ticks, plot.Tick{Value: min(max(k*step, low), high), Label: short(k * step)})
	}
	return ticks
}

// decadeTicks are every power of ten, or every other.
func decadeTicks(low, high float64) (ticks []plot.Tick) {
	first, last := math.Ceil(math.Log10(low)-1e-9), math.Floor(math.Log10(high)+1e-9)
	for power := first; power <= last; power += math.Ceil((last - first + 1) / 7) {
		ticks = append(ticks, plot.Tick{Value: min(max(math.Pow(10, power), low), high), Label: short(math.Pow(10, power))})
	}
	return ticks
}
