package figure

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

// drawLegend sets the note and the layers' legends in rows at the top of the area, where they can
// cover no data, and returns the height that they take.
func (f *Figure) drawLegend(area draw.Canvas) vg.Length {
	const (
		rowHeight vg.Length = 11.5
		keyWidth  vg.Length = 17
		keyGap    vg.Length = 4
		entryGap  vg.Length = 10
		mostRows            = 7
	)
	style := restyle(text.Style{YAlign: text.YCenter + 0.12}, 8)
	left := axisRoom
	x, rows := area.Max.X, vg.Length(0)
	// place finds room for an entry, and returns the middle of its left edge.
	place := func(length vg.Length) vg.Point {
		if x+length > area.Max.X {
			x, rows = left, rows+1
		}
		x += length + entryGap
		return vg.Point{X: x - length - entryGap, Y: area.Max.Y - (rows-0.5)*rowHeight}
	}
	for _, layer := range f.listed(area) {
		legend, _ := layer.names()
		if rows > mostRows {
			continue
		}
		legend = fit(style, legend, area.Max.X-left-keyWidth-keyGap)
		at := place(keyWidth + keyGap + style.Width(legend))
		box := vg.Rectangle{Min: at.Add(vg.Point{Y: -3.5}), Max: at.Add(vg.Point{X: keyWidth, Y: 3.5})}
		layer.key(surface{Canvas: draw.Canvas{Canvas: area.Canvas, Rectangle: box}})
		area.FillText(style, at.Add(vg.Point{X: keyWidth + keyGap}), legend)
	}
	if note := fit(style, f.Note, area.Max.X-left); note != "" {
		at := place(style.Width(note))
		area.FillText(style, vg.Point{X: area.Max.X - style.Width(note), Y: at.Y}, note)
	}
	return rows * rowHeight
}

// listed keeps the layers that have a legend, except those whose data leave nothing to see within the axes.
// A layer with no data stays, since it is there only to explain the style of others.
func (f *Figure) listed(area draw.Canvas) (layers []Layer) {
	p, room := f.axes(area)
	data := p.DataCanvas(room).Rectangle
	for _, layer := range f.Layers {
		if legend, _ := layer.names(); legend == "" {
			continue
		}
		var trial recorder.Canvas
		s := surface{Canvas: draw.Canvas{Canvas: &trial, Rectangle: data}, x: f.X, y: f.Y, plot: p}
		if band, isBand := layer.(Band); !isBand || !band.hidden(s) {
			layer.paint(s)
		}
		if columns := layer.columns(); len(trial.Actions) > 0 || len(columns["x"])+len(columns["y"]) == 0 {
			layers = append(layers, layer)
		}
	}
	return layers
}
