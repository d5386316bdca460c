// Package console serves the pages for the CRM lead and on-call. They have no script, and load nothing from outside.
package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"capwatch/internal/adapter/files"
	"capwatch/internal/adapter/kafka"
	"capwatch/internal/adapter/store/oncalldb"
	"capwatch/internal/adapter/store/reportdb"
	"capwatch/internal/domain/business"
	"capwatch/internal/feature/audience"
	"capwatch/internal/feature/scorecard"
	"capwatch/pipeline/webhook"
)

var (
	//go:embed pages
	pages embed.FS
	//go:embed console.css
	style string
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
	workLimit     = 30 * time.Second
	largestForm   = 16 << 10
)

// Config is what the console needs to read files.
type Config struct {
	MaxUploadBytes int64 `env:"MAX_UPLOAD_BYTES" envDefault:"134217728" doc:"The most that one upload to the console may hold. Four times this may be held in memory, and checked audiences besides."`
	Files          files.Config
	Formats        webhook.Config
	Kafka          kafka.Config // with no brokers, nothing can be imported
}

// maxUploadMB is the limit as the pages give it.
func (c Config) maxUploadMB() int64 { return max(1, c.MaxUploadBytes>>20) }

// Caller is someone who has been let in. A page can reach data only through it.
type Caller struct {
	Scope   business.Scope
	Own     string // the token's business; empty for the operator
	Reports reportdb.DB
	OnCall  oncalldb.DB
	Advisor *audience.Advisor
}

// Gate is the API's own check, and its words for an error.
type Gate interface {
	Admit(http.Header, *http.Request) (Caller, error)
	Refuse(http.Header, *http.Request, error) (status int, text string)
}

// Console is safe for concurrent use.
type Console struct {
	config    Config
	gate      Gate
	routes    *http.ServeMux
	templates map[string]*template.Template
	tasks     tasks
	uploads   uploads
}

// New returns a console behind a gate.
func New(config Config, gate Gate) *Console {
	c := &Console{config: config, gate: gate, routes: http.NewServeMux(), templates: map[string]*template.Template{}}
	names, _ := fs.Glob(pages, "pages/*.html") // the pattern is valid
	for _, name := range names {
		c.templates[name] = template.Must(template.New("").Funcs(functions()).ParseFS(pages, "pages/layout.html", name))
	}
	for pattern, page := range map[string]func(*visit) error{
		"GET /{$}": c.now, "GET /week": c.card, "GET /campaign": c.card, "GET /campaign/failures.csv": c.failures,
		"GET /alerts/{id}": c.alert, "POST /alerts/{id}/ack": c.acknowledge, "POST /alerts/{id}/mute": c.mute, "POST /mutes/{id}/end": c.endMute,
		"GET /files": c.askForFiles, "POST /files": c.takeFiles, "GET /files/{id}": c.review, "POST /files/{id}": c.answer,
		"POST /files/{id}/store": c.store, "POST /files/{id}/discard": c.discard,
		"GET /audience": c.askForAudience, "POST /audience": c.takeAudience, "GET /audience/{id}": c.forecast, "POST /audience/{id}": c.answer,
		"GET /audience/{id}/clean": c.cleanList, "POST /audience/{id}/discard": c.discard,
		"GET /lookup": c.lookUp, "POST /lookup": c.lookUp,
	} {
		c.routes.Handle(pattern, c.admitted(page))
	}
	c.routes.Handle("POST /login", c.open(c.logIn))
	c.routes.Handle("POST /logout", c.open(c.logOut))
	c.routes.Handle("GET /runbook", c.open(c.runbook))
	c.routes.Handle("GET /console.css", c.open(func(v *visit) error {
		v.w.Header().Set("Content-Type", "text/css; charset=utf-8")
		v.w.Header().Set("Cache-Control", "max-age=600")
		_, err := v.w.Write([]byte(scorecard.Style() + style))
		return err
	}))
	return c
}

// Serve answers a request if it is for one of the console's pages, and reports whether it was.
func (c *Console) Serve(w http.ResponseWriter, r *http.Request) bool {
	_, pattern := c.routes.Handler(r)
	if pattern != "" {
		c.routes.ServeHTTP(w, r)
	}
	return pattern != ""
}

// visit is one request. Its exported parts are for the templates.
type visit struct {
	Caller
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context // the request's, within the limit on work
	console *Console

	Admitted, LoggedIn bool
	Title, Section     string
	Page               any
}

// problem is a fault of the user's, in words for the page.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

// open is for what shows no data.
func (c *Console) open(page func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		ctx, cancel := context.WithTimeout(r.Context(), workLimit)
		defer cancel()
		v := &visit{w: w, r: r, ctx: ctx, console: c}
		if r.Pattern != "POST /files" && r.Pattern != "POST /audience" { // those have a limit of their own
			r.Body = http.MaxBytesReader(w, r.Body, largestForm)
		}
		var err error = problem{http.StatusForbidden, "A page of another site may not post here."}
		if new(http.CrossOriginProtection).Check(r) == nil {
			err = page(v)
		}
		if err != nil {
			v.fail(err)
		}
	}
}

func (c *Console) admitted(page func(*visit) error) http.HandlerFunc {
	return c.open(func(v *visit) (err error) {
		if v.Caller, err = c.gate.Admit(v.w.Header(), v.withToken()); err != nil {
			return err
		}
		v.Admitted = true
		return page(v)
	})
}

func (v *visit) fail(err error) {
	p, ok := errors.AsType[problem](err)
	if !ok {
		p.status, p.text = v.console.gate.Refuse(v.w.Header(), v.r, err)
	}
	v.w.Header().Del("Content-Disposition")
	if p.status == http.StatusUnauthorized {
		_ = v.askForToken(v.r.URL.RequestURI(), false) // the visitor has gone
		return
	}
	_ = v.showWith(p.status, "problem", "That did not work", inPlainWords(p.text)) // the visitor has gone
}

func (v *visit) show(name, title string, page any) error {
	return v.showWith(http.StatusOK, name, title, page)
}

func (v *visit) showWith(status int, name, title string, page any) error {
	v.Title, v.Page = title, page
	v.Section, _, _ = strings.Cut(v.r.URL.Path[1:], "/")
	var html bytes.Buffer
	if err := v.console.templates["pages/"+name+".html"].ExecuteTemplate(&html, "layout", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the visitor has gone
	return nil
}

func (v *visit) goTo(path string) error {
	http.Redirect(v.w, v.r, v.Link(path), http.StatusSeeOther)
	return nil
}

// Link keeps the business that the operator has picked. The rest are pairs of a key and a value.
func (v *visit) Link(path string, pairs ...string) string {
	query := url.Values{}
	for pairs = append([]string{"business", v.Picked()}, pairs...); len(pairs) > 1; pairs = pairs[2:] {
		if pairs[1] != "" {
			query.Set(pairs[0], pairs[1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// CampaignLink leads to a campaign's days. They are its business's, in whose zone its page reads them.
func (v *visit) CampaignLink(name, owner string, from, last time.Time) string {
	zone := v.zoneOf(owner)
	return v.Link("/campaign", "name", name, "business", owner, "from", from.In(zone).Format(time.DateOnly), "to", last.In(zone).Format(time.DateOnly))
}

// zoneOf is a business's time zone, or with none the scope's.
func (v *visit) zoneOf(owner string) *time.Location {
	scope := v.Scope.Whole()
	scope.Business = cmp.Or(owner, scope.Business)
	return scope.Zone()
}

// Picked is the business that the operator looks at, if any.
func (v *visit) Picked() string {
	if v.Own != "" {
		return ""
	}
	return v.Scope.Business
}

// Businesses are those that the caller may pick from.
func (v *visit) Businesses() []string {
	if v.Own != "" {
		return nil
	}
	return v.Scope.Directory.Businesses()
}

// Clock writes a time in the scope's zone.
func (v *visit) Clock(t time.Time) string { return t.In(v.Scope.Zone()).Format("Mon 2 Jan 15:04") }

// Date is a time's day as the forms take it.
func (v *visit) Date(t time.Time) string { return t.In(v.Scope.Zone()).Format(time.DateOnly) }

// needOne refuses a question about people that names no business.
func (v *visit) needOne() error {
	if v.Scope.IsFleet() {
		return problem{http.StatusBadRequest, "What is known of people holds within one business. Pick one at the top."}
	}
	return nil
}
