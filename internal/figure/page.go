package figure

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/team"
)

// What Page.Write puts in a folder.
const (
	PageFile  = "report.html"
	FilesPath = "figures"
)

// Page is a report that needs no network and no other file.
type Page struct {
	Title, Subtitle string
	// The page opens with these three, in this order.
	Alerts   []string // what the reader must know before any number
	Table    Table
	Answer   []string // the findings
	Sections []Section
	// Refresh, if positive, makes a served page fetch itself again every so many seconds.
	Refresh int
}

// Section is a part of a page. Its contents appear in the order of the fields.
type Section struct {
	Heading string
	Folded  bool     // only the heading shows, until the reader opens it
	Text    []string // paragraphs
	Figures []Figure
	Sliders []Slider
	Tables  []Table
	Code    string // shown verbatim
}

// Empty reports whether the section has nothing under its heading.
func (s Section) Empty() bool {
	return len(s.Text)+len(s.Sliders)+len(s.Figures)+len(s.Tables)+len(s.Code) == 0
}

// Table is a table of text.
type Table struct {
	Title, Caption string // above and below it
	Header         []string
	Rows           [][]string
	Labels         int   // how many of the first columns name the rows
	Attached       []int // the columns whose header refers to the column before
}

// Slider shows one of several frames, the last at first. Each frame's Note names its position.
// Frames with a Name are written as files too.
type Slider struct {
	Title, Caption string
	Frames         []Figure
}

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	last := func(frames []Figure) int { return len(frames) - 1 }
	return template.Must(template.New("page").Funcs(template.FuncMap{"last": last}).Parse(pageSource))
})

var fileLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<a href="figures/([\w-]+\.(?:svg|pdf|csv))">`)
})

// Drawing is a page whose figures are drawn. Its text and tables may still change.
type Drawing struct {
	*Page
	Linked bool // the figures' files lie beside the page
	drawn  sync.Map
}

// SVG is the drawing of one of the page's figures.
func (d *Drawing) SVG(f *Figure) template.HTML {
	svg, _ := d.drawn.Load(f)
	return template.HTML(svg.([]byte)) // Figure.SVG has escaped all text
}

// HTML fills the page.
func (d *Drawing) HTML() ([]byte, error) {
	var out bytes.Buffer
	err := pageTemplate().Execute(&out, d)
	return out.Bytes(), err
}

// Draw draws the figures of a page that stands alone.
func (p *Page) Draw() *Drawing {
	d, _ := p.draw("") // only saving can fail
	return d
}

// Holds reports whether a folder holds a page that Write put there.
func Holds(dir string) bool {
	page, _ := os.ReadFile(filepath.Join(dir, PageFile)) // there may be none
	return bytes.Contains(page, []byte("<main data-refresh="))
}

// Write puts the page in a folder, with each named figure as SVG, PDF and CSV. It removes the figures of
// the page that it replaces, so that none is left to show old results.
func (p *Page) Write(dir string) error {
	files := filepath.Join(dir, FilesPath)
	if err := os.MkdirAll(files, 0o777); err != nil {
		return err
	}
	earlier, _ := os.ReadFile(filepath.Join(dir, PageFile)) // there may be none
	for _, link := range fileLink().FindAllSubmatch(earlier, -1) {
		err := os.Remove(filepath.Join(files, string(link[1])))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	drawing, err := p.draw(files)
	if err != nil {
		return err
	}
	page, err := drawing.HTML()
	if err != nil {
		return err
	}
	return store.WriteBytes(filepath.Join(dir, PageFile), page)
}

// draw draws the figures on all cores, and saves them if files names a directory for that.
func (p *Page) draw(files string) (*Drawing, error) {
	d, figures := &Drawing{Page: p, Linked: files != ""}, p.Figures()
	return d, team.Each(context.Background(), len(figures), func(i int) error {
		f := figures[i]
		svg := f.SVG()
		d.drawn.Store(f, svg)
		if files == "" || f.Name == "" {
			return nil
		}
		return f.save(files, svg)
	})
}

// Figures lists every figure and frame of the page.
func (p *Page) Figures() []*Figure {
	var all []*Figure
	add := func(figures []Figure) {
		for i := range figures {
			all = append(all, &figures[i])
		}
	}
	for _, section := range p.Sections {
		add(section.Figures)
		for _, slider := range section.Sliders {
			add(slider.Frames)
		}
	}
	return all
}

func (f *Figure) save(dir string, svg []byte) error {
	if filepath.Base(f.Name) != f.Name {
		return fmt.Errorf("the figure name %q is not a file name", f.Name)
	}
	pdf, pdfErr := f.PDF()
	numbers, csvErr := f.CSV()
	if err := errors.Join(pdfErr, csvErr); err != nil {
		return err
	}
	for extension, contents := range map[string][]byte{".svg": svg, ".pdf": pdf, ".csv": numbers} {
		if err := os.WriteFile(filepath.Join(dir, f.Name+extension), contents, 0o666); err != nil {
			return err
		}
	}
	return nil
}
