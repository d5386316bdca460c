package console

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"capwatch/internal/adapter/files"
)

const (
	// uploadLife is how long an upload is kept, since it is personal data.
	uploadLife = 30 * time.Minute
	// uploadTime is how long one may take to arrive.
	uploadTime = 10 * time.Minute
	// heldUploads of the largest size may be in memory at once.
	heldUploads = 4
	mostFiles   = 50
)

// upload is files in memory, and what the user has said of them. It is never changed, only replaced.
type upload struct {
	ID       string
	owner    string // the token's business
	size     int64  // that is reserved for it
	Files    []heldFile
	Answers  answers
	revision int // of the answers
	storing  bool
}

type heldFile struct {
	Name    string
	content []byte
}

func (f heldFile) open() files.Named {
	return files.Named{Reader: bytes.NewReader(f.content), Name: f.Name}
}

// key names the task that works on the upload as it now stands.
func (u upload) key() string { return fmt.Sprint(u.ID, u.revision, u.storing) }

type uploads struct {
	mu       sync.Mutex
	byID     map[string]upload
	reserved int64
}

// reserve takes room, or gives it back if size is negative.
func (us *uploads) reserve(size, most int64) bool {
	us.mu.Lock()
	defer us.mu.Unlock()
	if size > 0 && us.reserved+size > most {
		return false
	}
	us.reserved += size
	return true
}

// change replaces an upload, or drops it if edit returns false. It also drops the work on the old one.
func (c *Console) change(id string, edit func(*upload) (keep bool)) {
	us := &c.uploads
	us.mu.Lock()
	defer us.mu.Unlock()
	u, held := us.byID[id]
	if !held {
		return
	}
	old := u.key()
	if edit(&u) {
		us.byID[id] = u
	} else {
		us.reserved -= u.size
		delete(us.byID, id)
	}
	if _, held = us.byID[id]; !held || u.key() != old {
		c.tasks.forget(old, nil)
	}
}

// held returns the upload that the address names, if it is the caller's.
func (v *visit) held() (upload, error) {
	us := &v.console.uploads
	us.mu.Lock()
	defer us.mu.Unlock()
	u, held := us.byID[v.r.PathValue("id")]
	if !held || u.owner != v.Own {
		return upload{}, problem{http.StatusNotFound, "That upload is no longer here: one is kept for half an hour. Please bring it again."}
	}
	return u, nil
}

// receive reads a form's files, and sends the visitor to their page under path.
func (c *Console) receive(v *visit, path string, most int) error {
	limit := c.config.MaxUploadBytes
	tooLarge := problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("An upload may hold %d MB. Compress it with gzip, or bring it in parts.", c.config.maxUploadMB())}
	u := upload{ID: rand.Text(), owner: v.Own, size: limit, Answers: v.firstAnswers()}
	if v.r.ContentLength > limit {
		return tooLarge
	} else if v.r.ContentLength >= 0 {
		u.size = v.r.ContentLength
	}
	if !c.uploads.reserve(u.size, heldUploads*limit) {
		return problem{http.StatusServiceUnavailable, "The console holds as many uploads as it can. Store or discard one, or try again later."}
	}
	control := http.NewResponseController(v.w)
	_ = errors.Join(control.SetReadDeadline(time.Now().Add(uploadTime)), control.SetWriteDeadline(time.Now().Add(uploadTime))) // else the server's own hold
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	var err error
	if u.Files, err = readFiles(v.r, most); err != nil {
		c.uploads.reserve(-u.size, 0)
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return tooLarge
		}
		return problem{http.StatusBadRequest, err.Error()}
	}
	unused := u.size
	for _, file := range u.Files {
		unused -= int64(len(file.content))
	}
	u.size -= unused
	c.uploads.mu.Lock()
	c.uploads.reserved -= unused
	if c.uploads.byID == nil {
		c.uploads.byID = map[string]upload{}
	}
	c.uploads.byID[u.ID] = u
	c.uploads.mu.Unlock()
	c.expire(u.ID)
	return v.goTo(path + "/" + u.ID)
}

// expire drops an upload in time. One that is being stored gets as long again, once.
func (c *Console) expire(id string) {
	time.AfterFunc(uploadLife, func() {
		c.change(id, func(u *upload) bool { return u.storing })
		time.AfterFunc(longestTask, func() { c.change(id, func(*upload) bool { return false }) })
	})
}

// readFiles streams the form, since ParseMultipartForm would put large files on disk.
func readFiles(r *http.Request, most int) (held []heldFile, _ error) {
	form, err := r.MultipartReader()
	for err == nil {
		var part interface {
			io.Reader
			FileName() string
		}
		if part, err = form.NextPart(); err == nil && part.FileName() != "" {
			file := heldFile{Name: part.FileName()}
			file.content, err = io.ReadAll(part)
			held = append(held, file)
		}
		if len(held) > most {
			return nil, fmt.Errorf("this form takes at most %d files", most)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the upload did not arrive whole: %w", err)
	}
	if !slices.ContainsFunc(held, func(f heldFile) bool { return len(f.content) > 0 }) {
		return nil, errors.New("choose a file that is not empty")
	}
	return held, nil
}

func (c *Console) discard(v *visit) error {
	u, err := v.held()
	if err != nil {
		return err
	}
	c.change(u.ID, func(u *upload) bool { return u.storing })
	return v.goTo("/")
}
