package figure

import (
	"bytes"
	"fmt"
	"html"
	"image/color"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	svgFont = "font-family:DejaVu Sans;font-variant:normal;font-weight:normal;font-style:normal;"
	svgRoot = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]vpt" height="%[2]vpt" viewBox="0 0 %[1]v %[2]v" ` +
		`role="img" font-family="DejaVu Sans, Verdana, sans-serif" stroke-linejoin="round"><title>%s</title>` + "\n"
)

// SVG draws the figure as an svg element, which is a file by itself and can also stand in a page.
func (f *Figure) SVG() []byte {
	canvas := vgsvg.New(width, height)
	f.draw(canvas)
	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out) // a buffer cannot fail
	// The root is written anew to carry a title and the fonts, once; Verdana has DejaVu's widths.
	body := out.Bytes()[bytes.Index(out.Bytes(), []byte("<g ")):]
	body = bytes.ReplaceAll(body, []byte(`style="`+svgFont), []byte(`style="`))
	root := fmt.Appendf(nil, svgRoot, width.Points(), height.Points(), html.EscapeString(printable(f.Title)))
	return append(root, body...)
}

// PDF draws the figure as a one-page document.
func (f *Figure) PDF() ([]byte, error) {
	canvas := vgpdf.New(width, height)
	f.draw(&pdfCanvas{Canvas: canvas})
	var out bytes.Buffer
	if _, err := canvas.WriteTo(&out); err != nil {
		return nil, fmt.Errorf("drawing %s as PDF: %w", f.Name, err)
	}
	return out.Bytes(), nil
}

// pdfCanvas corrects two things in the library's PDF canvas: text beyond Latin-1, and translucent colours.
type pdfCanvas struct {
	vg.Canvas
	glyphs sfnt.Buffer
}

// SetColor passes the channels unmultiplied by alpha, which is how the canvas reads them.
func (c *pdfCanvas) SetColor(paint color.Color) {
	if straight, ok := paint.(color.NRGBA); ok {
		paint = color.RGBA(straight)
	}
	c.Canvas.SetColor(paint)
}

// FillString draws the outlines of the glyphs, so the file needs no font.
func (c *pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	em := fixed.Int26_6(face.Face.UnitsPerEm())
	unit := face.Font.Size / vg.Length(em)
	place := func(p fixed.Point26_6) vg.Point {
		return vg.Point{X: at.X + unit*vg.Length(p.X), Y: at.Y - unit*vg.Length(p.Y)}
	}
	var path vg.Path
	var previous sfnt.GlyphIndex
	for _, r := range s {
		// Every error here means "no such glyph or pair", and leaves the zero value, which is right.
		glyph, _ := face.Face.GlyphIndex(&c.glyphs, r)
		kern, _ := face.Face.Kern(&c.glyphs, previous, glyph, em, 0)
		advance, _ := face.Face.GlyphAdvance(&c.glyphs, glyph, em, 0)
		outline, _ := face.Face.LoadGlyph(&c.glyphs, glyph, em, nil)
		at.X += unit * vg.Length(kern)
		for _, segment := range outline {
			extend(&path, segment.Op, place(segment.Args[0]), place(segment.Args[1]))
		}
		at.X, previous = at.X+unit*vg.Length(advance), glyph
	}
	if len(path) > 0 {
		c.Fill(path)
	}
}

// extend adds one segment of a TrueType outline. PDF has only cubic curves.
func extend(path *vg.Path, op sfnt.SegmentOp, first, second vg.Point) {
	switch op {
	case sfnt.SegmentOpMoveTo:
		path.Move(first)
	case sfnt.SegmentOpQuadTo:
		from, pull := (*path)[len(*path)-1].Pos, first.Scale(2)
		path.CubeTo(from.Add(pull).Scale(1.0/3), second.Add(pull).Scale(1.0/3), second)
	default:
		path.Line(first)
	}
}
