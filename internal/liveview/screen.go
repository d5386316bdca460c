package liveview

import (
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	// The alternate screen keeps redraws out of the scrollback, even on a resize.
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	clearLine   = "\x1b[K"
	clearBelow  = "\x1b[J"
)

// screen redraws the whole view in place.
type screen struct {
	out     *os.File
	began   time.Time
	colour  bool
	entered bool
	frame   frame
}

func (s *screen) Step(text string) {
	s.frame.steps = append(s.frame.steps, text)
	s.draw()
}

func (s *screen) Show(snapshot Snapshot, hints []Hint) {
	s.frame.snapshot, s.frame.hints, s.frame.problem = &snapshot, hints, ""
	s.draw()
}

func (s *screen) Stale(problem error) {
	s.frame.problem = problem.Error()
	s.draw()
}

func (s *screen) Close(hints []Hint) {
	if !s.entered {
		return
	}
	s.entered = false
	text := leaveScreen
	if s.frame.snapshot != nil {
		s.frame.hints, s.frame.final = hints, true
		width, _ := s.size()
		text += s.paint(width, math.MaxInt, "\n") + "\n"
	}
	s.write(text)
}

func (s *screen) draw() {
	start := home
	if !s.entered {
		s.entered, start = true, enterScreen+home
	}
	width, height := s.size()
	s.write(start + s.paint(width, height, clearLine+"\n") + clearBelow)
}

func (s *screen) paint(width, height int, between string) string {
	s.frame.elapsed = time.Since(s.began)
	var rows []string
	for _, l := range s.frame.lines(width, height) {
		rows = append(rows, l.paint(width-1, s.colour))
	}
	return strings.Join(rows, between)
}

func (s *screen) size() (width, height int) {
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// write ignores errors: a terminal that has gone also sends the signal that ends the demo.
func (s *screen) write(text string) { _, _ = s.out.WriteString(text) }
