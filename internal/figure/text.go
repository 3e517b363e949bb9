package figure

import (
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusans"
	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// The plotting library's own fonts lack ‖, ∇ and most superscripts.
var typeface = font.Font{Typeface: "DejaVu", Variant: "Sans"}

var typesetter = sync.OnceValue(func() text.Handler {
	face, err := sfnt.Parse(dejavusans.TTF)
	if err != nil {
		panic(err) // the font is compiled in
	}
	return text.Plain{Fonts: font.NewCache(font.Collection{{Font: typeface, Face: face}})}
})

func restyle(style text.Style, size vg.Length) text.Style {
	style.Font, style.Handler, style.Color = font.From(typeface, size), typesetter(), Black.solid()
	return style
}

// printable turns what XML forbids, and line breaks, into spaces.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}

// fit cuts a text to one line no longer than room.
func fit(style text.Style, words string, room vg.Length) string {
	const mostThatFit = 150
	runes := []rune(printable(words))
	if len(runes) <= mostThatFit && style.Width(string(runes)) <= room {
		return string(runes)
	}
	runes = runes[:min(len(runes), mostThatFit)]
	for len(runes) > 0 && style.Width(string(runes)+"…") > room {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}
