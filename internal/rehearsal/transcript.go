package rehearsal

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxLine and maxLines limit what is kept of a task's output.
	maxLine  = 16 << 10
	maxLines = 30
)

var (
	taskBanner = regexp.MustCompile(`^(?:TASK|RUNNING HANDLER) \[(.*)\] \*+$`)
	playBanner = regexp.MustCompile(`^PLAY \[(.*)\] \*+$`)
	// ownStep is a step of spraycan's run, or of an addon.
	ownStep    = regexp.MustCompile(`^(?:==> (.*)|(addon \S+: .*))$`)
	failedLine = regexp.MustCompile(`^(?:fatal|failed): \[([^\] ]+)`)
	// bookkeeping is what Ansible prints around results.
	bookkeeping = regexp.MustCompile(`^(\s*$|skipping: |FAILED - RETRYING|NO MORE HOSTS LEFT|\w+day \d\d \w+ \d{4} )`)
)

// task is one of Ansible's tasks, or another step of a command.
type task struct {
	name  string
	start time.Time
	// lines end its output. They are kept for the last task, and for those that failed.
	lines []string
	// failedOn is the first host on which it failed, unless Ansible went on.
	failedOn string
}

// transcript follows the output of the site's commands, to tell what ran when.
type transcript struct {
	// onPlay and onTask hear of each that begins.
	onPlay, onTask func(name string)

	mutex sync.Mutex
	tasks []*task
	// held is the unfinished line.
	held []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for part := range bytes.Lines(p) {
		t.held = append(t.held, part[:min(len(part), maxLine-len(t.held))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			t.read(strings.TrimRight(string(t.held), "\r\n "))
			t.held = t.held[:0]
		}
	}
	return len(p), nil
}

func (t *transcript) read(line string) {
	if match := taskBanner.FindStringSubmatch(line); match != nil {
		t.start(match[1])
		t.onTask(match[1])
	} else if match := playBanner.FindStringSubmatch(line); match != nil {
		t.start(match[1])
		t.onPlay(match[1])
	} else if match := ownStep.FindStringSubmatch(line); match != nil {
		t.start(match[1] + match[2])
		t.onPlay(match[1] + match[2])
	} else if strings.HasPrefix(line, "PLAY RECAP") {
		t.start("the end of a playbook")
	} else if !bookkeeping.MatchString(line) {
		t.tasks[len(t.tasks)-1].add(line)
	}
}

func (k *task) add(line string) {
	if match := failedLine.FindStringSubmatch(line); match != nil && k.failedOn == "" {
		k.failedOn = match[1]
	}
	if line == "...ignoring" {
		k.failedOn = ""
	}
	if k.failedOn != "" && (strings.HasPrefix(line, "ok: ") || strings.HasPrefix(line, "changed: ")) {
		return
	}
	k.lines = append(k.lines[max(0, len(k.lines)+1-maxLines):], line)
}

func (t *transcript) start(name string) {
	if last := len(t.tasks) - 1; last >= 0 && t.tasks[last].failedOn == "" {
		t.tasks[last].lines = nil
	}
	t.tasks = append(t.tasks, &task{name: name, start: time.Now()})
}

// begin starts a phase, and returns how many tasks came before it.
func (t *transcript) begin(phase string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.start(phase)
	return len(t.tasks) - 1
}

// at returns the task that ran at a time.
func (t *transcript) at(when time.Time) *task {
	byStart := func(k *task, when time.Time) int { return k.start.Compare(when) }
	after, _ := slices.BinarySearchFunc(t.tasks, when, byStart)
	return t.tasks[max(0, after-1)]
}

// failure describes why a command failed, whose tasks begin at an index.
func (t *transcript) failure(first int) (taskName, output string) {
	var lines []string
	for _, k := range t.tasks[first:] {
		if k.failedOn != "" {
			taskName = k.name
			lines = append([]string{"TASK [" + k.name + "]"}, k.lines...)
		}
	}
	last := t.tasks[len(t.tasks)-1]
	if taskName == "" {
		return "", strings.Join(last.lines, "\n")
	}
	// The command's own error also names what has failed beside the playbook, such as another addon.
	at := slices.IndexFunc(last.lines, func(line string) bool { return strings.HasPrefix(line, "spraycan: ") })
	if at >= 0 {
		lines = append(lines, last.lines[at:]...)
	}
	return taskName, strings.Join(lines, "\n")
}
