package ingestbench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// process is a running process's id. Its figures come from /proc, because
// ClickHouse's own counters leave out the threads of its Kafka client.
type process int

func (p process) file(name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(text)
}

// cpu is the user and system time of all its threads so far.
func (p process) cpu() time.Duration {
	const tick = 10 * time.Millisecond // USER_HZ, which Linux keeps at 100
	stat := p.file("stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * tick
}

func (p process) peakMemory() (bytes uint64) {
	_, rest, _ := strings.Cut(p.file("status"), "VmHWM:")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

func onlyChild() (process, error) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	var children []string
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	if len(children) != 1 {
		return 0, fmt.Errorf("expected ClickHouse to be the only child process, and found %d", len(children))
	}
	pid, err := strconv.Atoi(children[0])
	return process(pid), err
}
