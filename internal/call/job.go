package call

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

const (
	// The call that starts a job returns once the job has printed nothing for quiet, or for quietListening if it has
	// opened a port. It returns after longestStart in any case.
	quiet          = 3 * time.Second
	quietListening = 300 * time.Millisecond
	longestStart   = 10 * time.Second
	// unreadBytes bounds the output that waits for the model.
	unreadBytes = 256 << 10
	// earlierBytes is how much is kept of the output before that, which is enough for a private key.
	earlierBytes = 16 << 10
)

// job is one command in the sandbox. All its methods are safe for concurrent use.
type job struct {
	card     tools.Card
	redactor *redact.Redactor
	began    time.Time
	stop     context.CancelCauseFunc
	// activity has a value after output or a change of state.
	activity chan struct{}
	// done is closed once result, err and stoppedBy are set.
	done      chan struct{}
	result    sandbox.Result
	err       error
	stoppedBy string

	mu sync.Mutex
	// Number is 0 until the job has outlived its call.
	tools.Job
	// from is the offset of unread in all of the output, and read the offset up to which the model has read.
	unread     []byte
	from, read int64
	// earlier is what came just before unread.
	earlier []byte
}

// stopped is the cause of a stop, in words that follow "was stopped".
type stopped string

func (s stopped) Error() string { return string(s) }

func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unread = append(j.unread, p...)
	if len(j.unread) > 2*unreadBytes {
		j.discard(len(j.unread) - len(lastLines(j.unread, unreadBytes)))
	}
	j.signalActivity()
	return len(p), nil
}

func (j *job) discard(n int) {
	j.earlier = bytes.Clone(lastLines(append(j.earlier, j.unread[:n]...), earlierBytes))
	j.unread, j.from = bytes.Clone(j.unread[n:]), j.from+int64(n)
}

// lastLines returns at most n bytes, from the start of a line, or else of a word, since half a secret is not redacted.
func lastLines(text []byte, n int) []byte {
	if len(text) <= n {
		return text
	}
	end := text[len(text)-n:]
	cut := bytes.IndexByte(end[:n-1], '\n')
	if cut < 0 {
		cut = bytes.IndexAny(end[:n-1], " \t\r,")
	}
	return end[cut+1:]
}

func (j *job) signalActivity() {
	select {
	case j.activity <- struct{}{}:
	default:
	}
}

// update changes the job's state, and shows it if the job has a number. The lock keeps what is shown in order.
func (j *job) update(show func(conversation.JobStatus), change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	if j.Number > 0 {
		show(conversation.JobStatus{
			ID: j.card.ID, Number: j.Number, Command: j.card.Summary, Ports: j.Ports, Ended: j.ended(),
		})
	}
	j.signalActivity()
}

func (j *job) state() tools.Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.Job
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// awaitStart returns once the job has printed its first output, or has ended. If ctx ends first, it stops the job.
func (j *job) awaitStart(ctx context.Context) {
	var still, deadline <-chan time.Time
	for {
		select {
		case <-j.activity:
			still = time.After(quiet)
			if len(j.state().Ports) > 0 {
				still = time.After(quietListening)
			}
			if deadline == nil {
				deadline = time.After(longestStart)
			}
			continue
		case <-ctx.Done():
			j.stop(nil)
			<-j.done
		case <-j.done:
		case <-still:
		case <-deadline:
		}
		return
	}
}

// output returns what the model has not read, at most so many bytes, and a function that marks it as read.
func (j *job) output(most int) (text string, markRead func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	whole := j.unread
	// A line that is still being written waits, since it may end in half a secret.
	if !j.ended() {
		whole = whole[:bytes.LastIndexAny(whole, "\r\n")+1]
	}
	shown, upTo := lastLines(whole, most), j.from+int64(len(whole))
	text = textutil.Collapse(strings.ToValidUTF8(string(shown), "\uFFFD"))
	// Some secrets, such as the lines of a key, are known only by what came before them.
	if hidden := j.redactor.Piece(text, string(j.earlier)+string(j.unread)); hidden != j.redactor.Text(text) {
		text = hidden
	}
	if len(whole) == 0 && len(j.unread) > 0 {
		text = fmt.Sprintf("[%d bytes of an unfinished line are not shown yet]\n", len(j.unread))
	}
	if missed := upTo - int64(len(shown)) - j.read; missed > 0 {
		text = fmt.Sprintf("[%d earlier bytes are left out]\n%s", missed, text)
	}
	return text, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.discard(int(max(upTo-j.from, 0)))
		j.read = upTo
	}
}

// ending returns the result of a job that has ended, without its output, and a sentence that says how it ended.
func (j *job) ending() (result conversation.Result, sentence string) {
	name, cause := jobName(j.state().Number, j.card), j.result.Cause
	result, sentence = resultOf(j.result), strings.TrimSpace(howItEnded(name, j.result)+" "+cause)
	if result.Outcome == conversation.Cancelled && j.stoppedBy != "" {
		cause, sentence = "Stopped "+j.stoppedBy+".", name+" was stopped "+j.stoppedBy+"."
	}
	result.Notes = j.result.Notes
	if cause != "" {
		result.Notes = append([]string{cause}, j.result.Notes...)
	}
	return result, sentence
}

func jobName(number int, card tools.Card) string {
	return fmt.Sprintf("Job %d (%s)", number, tools.Clip(card.Summary, 60))
}
