// Package release builds the release archives. The same files, version and Go
// toolchain give the same bytes, on any machine and in any folder.
package release

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// shipped is what an archive holds besides the programs, as git pathspecs.
var shipped = []string{"README.md", "LICENSE*", "docs", "examples", "dashboards/generated", "deploy", ":!*_test.go", ":!docs/*.go"}

// legalVersion is safe both in a file's name and in the linker's flags.
var legalVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+-]*$`)

// Release is one run of the build.
type Release struct {
	Root      string   // the clone
	Out       string   // the folder for the archives
	Version   string   // such as v1.0.0
	Platforms []string // such as linux/amd64
}

// Build writes an archive for each platform and then their checksums, and
// prints each file's name.
func (r Release) Build(ctx context.Context, stdout io.Writer) error {
	if !legalVersion.MatchString(r.Version) {
		return fmt.Errorf("%q cannot be a version; give one such as v1.0.0", r.Version)
	}
	manual, err := r.trackedFiles(ctx, shipped...)
	if err != nil {
		return err
	}
	committed, err := r.commitTime(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range r.Platforms {
		files, err := r.programs(ctx, platform)
		if err != nil {
			return fmt.Errorf("build for %s: %w", platform, err)
		}
		name := fmt.Sprintf("capwatch_%s_%s", r.Version, strings.ReplaceAll(platform, "/", "_"))
		packed, err := pack(name, append(files, manual...), committed)
		if err != nil {
			return err
		}
		if err := r.write(name+".tar.gz", packed, stdout); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s.tar.gz\n", sha256.Sum256(packed), name)
	}
	return r.write("capwatch_"+r.Version+"_SHA256SUMS", sums, stdout)
}

func (r Release) write(name string, content []byte, stdout io.Writer) error {
	path := filepath.Join(r.Out, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	_, err := fmt.Fprintln(stdout, path)
	return err
}

// linkerFlags names the version's variable by its path, which the linker ignores if it is wrong.
func linkerFlags(version string) string {
	return "-ldflags=-s -w -X capwatch/internal/app/process.version=" + version
}

// programs returns the binaries for a platform, and the licences of the code in them.
func (r Release) programs(ctx context.Context, platform string) ([]file, error) {
	dir, err := os.MkdirTemp("", "capwatch-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	system, architecture, _ := strings.Cut(platform, "/")
	// Whatever else could change the code is fixed too, so that the builder's own settings do not leak in.
	env := []string{"GOOS=" + system, "GOARCH=" + architecture, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off"}
	_, err = r.run(ctx, env, "go", "build", "-trimpath", "-buildvcs=false",
		linkerFlags(r.Version), "-o", dir+"/", "./cmd/...")
	if err != nil {
		return nil, err
	}
	notices, err := r.notices(ctx, env)
	if err != nil {
		return nil, err
	}
	files := []file{{name: "THIRD-PARTY-NOTICES.txt", content: notices}}
	built, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, program := range built {
		content, err := os.ReadFile(filepath.Join(dir, program.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name: "bin/" + program.Name(), content: content, executable: true})
	}
	return files, nil
}

// trackedFiles asks git, so that no stray file of the builder's is shipped.
func (r Release) trackedFiles(ctx context.Context, pathspecs ...string) (files []file, err error) {
	names, err := r.run(ctx, nil, "git", append([]string{"ls-files", "-z", "--"}, pathspecs...)...)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		found, err := r.filesAt(ctx, name)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// filesAt gives one file, or for a link a copy of what it points to, so that the chart is whole by itself.
func (r Release) filesAt(ctx context.Context, name string) ([]file, error) {
	target, err := os.Readlink(filepath.Join(r.Root, name))
	if err != nil {
		content, err := os.ReadFile(filepath.Join(r.Root, name))
		return []file{{name: name, content: content}}, err
	}
	target = filepath.Join(filepath.Dir(name), target)
	files, err := r.trackedFiles(ctx, target)
	for i := range files {
		files[i].name = name + strings.TrimPrefix(files[i].name, target)
	}
	return files, err
}

func (r Release) commitTime(ctx context.Context) (time.Time, error) {
	text, err := r.run(ctx, nil, "git", "log", "-1", "--no-show-signature", "--format=%cI")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, strings.TrimSpace(text))
}

func (r Release) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.Stderr = r.Root, append(os.Environ(), env...), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(output), nil
}
