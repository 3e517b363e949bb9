// Package figure writes declarative figures as SVG, PDF and CSV, and gathers them into a self-contained page.
//
// All text is plain Unicode and is never read as markup. Values that an axis cannot show (NaN, ±Inf,
// and on a log axis anything not positive) are left out.
package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figure is one pair of axes with layers drawn on it, first to last.
type Figure struct {
	Name    string // the stem of its file names
	Title   string // shown with the caption; the files carry neither, as journals ask
	Caption string
	Note    string // a few words drawn beside the legend, such as the time shown
	X, Y    Axis
	Plane   bool // a unit is as long on one axis as on the other
	Layers  []Layer
}

// Add appends layers.
func (f *Figure) Add(layers ...Layer) { f.Layers = append(f.Layers, layers...) }

// Color is a colour of Okabe and Ito's palette, which colour-blind readers can tell apart.
// Each has its own marker shape too.
type Color int

// The palette.
const (
	Blue Color = iota
	Orange
	Green
	Purple
	Sky
	Amber
	Black
	Grey
)

// Colors is the number of series that Nth keeps apart.
const Colors = int(Grey)

// Nth is the colour of the i-th series.
func Nth(i int) Color { return Color(i % Colors) }

var palette = [...]color.RGBA{
	Blue: {0x00, 0x72, 0xB2, 0xFF}, Orange: {0xD5, 0x5E, 0x00, 0xFF}, Green: {0x00, 0x9E, 0x73, 0xFF},
	Purple: {0xCC, 0x79, 0xA7, 0xFF}, Sky: {0x56, 0xB4, 0xE9, 0xFF}, Amber: {0xE6, 0x9F, 0x00, 0xFF},
	Black: {0x1A, 0x1A, 0x1A, 0xFF}, Grey: {0x80, 0x80, 0x80, 0xFF},
}

func (c Color) solid() color.Color { return palette[c] }

func (c Color) translucent(opacity float64) color.Color {
	p := palette[c]
	return color.NRGBA{p.R, p.G, p.B, uint8(255 * opacity)}
}

// The size suits one column of a paper, at 70%, or the width of a page.
const (
	width     vg.Length = 360
	height    vg.Length = 250
	margin    vg.Length = 4
	titleRoom vg.Length = 14
	axisRoom  vg.Length = 50 // left of the data, so that the frames of a slider keep still
)

func (f *Figure) draw(target vg.Canvas) {
	page := draw.NewCanvas(target, width, height)
	page.SetColor(color.White)
	page.Fill(page.Path())

	area := draw.Crop(page, margin+titleRoom, -2*margin, margin+titleRoom, -margin)
	area.Max.Y -= f.drawLegend(area) + margin
	p, room := f.axes(area)
	p.Add(painter{f})
	p.Draw(room)
	f.drawTitles(page, p.DataCanvas(room).Rectangle)
}

// axes fits the axes to the layers, and finds the part of the area that they take.
func (f *Figure) axes(area draw.Canvas) (*plot.Plot, draw.Canvas) {
	x, y := extent{Axis: f.X}, extent{Axis: f.Y}
	for _, layer := range f.Layers {
		layer.measure(&x, &y)
	}
	p, room := frame(x, y, area)
	if f.Plane {
		size := p.DataCanvas(room).Size()
		stretch := float64(size.X/size.Y) * (p.Y.Max - p.Y.Min) / (p.X.Max - p.X.Min)
		x.widen(stretch)
		y.widen(1 / stretch)
		p, room = frame(x, y, area)
	}
	return p, room
}

// frame sets up the axes over two extents.
func frame(x, y extent, area draw.Canvas) (*plot.Plot, draw.Canvas) {
	p := plot.New()
	p.BackgroundColor = nil
	x.apply(&p.X)
	y.apply(&p.Y)
	p.X.Tick.Label.YAlign -= 0.15 // clear of the ticks, for exponents
	area.Min.X += max(axisRoom-p.DataCanvas(area).Min.X, 0)
	return p, area
}

// drawTitles names the axes. The library would shrink a log plot to make room for a title that it misplaces.
func (f *Figure) drawTitles(page draw.Canvas, data vg.Rectangle) {
	style := restyle(text.Style{XAlign: text.XCenter, YAlign: text.YCenter}, 9.5)
	middle, inset := data.Min.Add(data.Size().Scale(0.5)), margin+titleRoom/2
	page.FillText(style, vg.Point{X: middle.X, Y: inset}, fit(style, f.X.Title, data.Size().X))
	title := fit(style, f.Y.Title, data.Size().Y+titleRoom)
	style.Rotation = math.Pi / 2
	page.FillText(style, vg.Point{X: inset - margin, Y: middle.Y}, title)
}

// painter draws the grid and the layers.
type painter struct{ *Figure }

func (f painter) Plot(c draw.Canvas, p *plot.Plot) {
	s := surface{Canvas: c, x: f.X, y: f.Y, plot: p}
	grid := draw.LineStyle{Color: color.Gray{0xE8}, Width: 0.5}
	for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		if x := c.X(p.X.Norm(tick.Value)); !tick.IsMinor() {
			c.StrokeLine2(grid, x, c.Min.Y, x, c.Max.Y)
		}
	}
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		if y := c.Y(p.Y.Norm(tick.Value)); !tick.IsMinor() {
			c.StrokeLine2(grid, c.Min.X, y, c.Max.X, y)
		}
	}
	for _, layer := range f.Layers {
		layer.paint(s)
	}
}
