package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/config"
)

const (
	// grace is how long a server gets to leave, first when asked and then when signalled.
	grace = 300 * time.Millisecond
	// tailBytes is how much of a server's stderr explains a failure.
	tailBytes = 1500
)

// watchdog reads the number of a process group and kills it when its input closes, as it does when we are killed.
// A parent-death signal would do neither for macOS nor for the real server behind npx or uvx.
const watchdog = `read -r group && { read -r _; kill -s KILL -- "-$group"; }`

// process is a server that speaks over its standard input and output.
type process struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	stderr  tail
	exited  chan struct{}
	closing sync.Once
	// dismissed is set once we end the server, after which its exit explains nothing.
	dismissed atomic.Bool
}

func start(server config.MCPServer) (*process, error) {
	env, err := environment(server.Env)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(server.Command, server.Args...), exited: make(chan struct{})}
	p.cmd.Dir = serverFolder()
	p.cmd.Env, p.cmd.Stderr, p.cmd.WaitDelay = env, &p.stderr, grace
	// A session of its own keeps it off the terminal and gives its children one group.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	// The watchdog comes first, so that no server is ever without one.
	leash, release, err := guard()
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe, which Wait would close under a last answer still unread.
	var serverEnd *os.File
	p.stdout, serverEnd, err = os.Pipe()
	if err != nil {
		release()
		return nil, err
	}
	defer serverEnd.Close()
	p.cmd.Stdout = serverEnd
	p.stdin, err = p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		release()
		p.stdout.Close()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("the command %q was not found; install it or give its full path, with its "+
				"arguments in args", server.Command)
		}
		return nil, err
	}
	_, err = fmt.Fprintln(leash, p.cmd.Process.Pid)
	go func() {
		_ = p.cmd.Wait()
		// At once, since the group's number may be given to another process later.
		release()
		close(p.exited)
	}()
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// guard starts a watchdog and returns its input. release has it kill its group now.
func guard() (leash io.Writer, release func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", watchdog, "sandpiper-mcp-watchdog")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	return input, func() {
		input.Close()
		_ = cmd.Wait()
	}, nil
}

// environment passes on what programs need to run, and no more: the rest may hold the user's secrets.
func environment(extra map[string]string) ([]string, error) {
	// A relative folder in PATH would be looked up from the server's own folder.
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")),
		func(dir string) bool { return !filepath.IsAbs(dir) })
	env := []string{"PATH=" + strings.Join(folders, string(filepath.ListSeparator))}
	basics := []string{
		"HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if slices.Contains(basics, strings.ToUpper(name)) || strings.HasPrefix(name, "LC_") ||
			strings.HasPrefix(name, "XDG_") {
			env = append(env, pair)
		}
	}
	for name, value := range extra {
		value, err := expand(value)
		if err != nil {
			return nil, fmt.Errorf("env.%s: %w", name, err)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// expand fills in each ${NAME}. A bare $ stays, as passwords hold them.
func expand(text string) (string, error) {
	before, rest, _ := strings.Cut(text, "${")
	name, after, found := strings.Cut(rest, "}")
	if !found {
		return text, nil
	}
	value := os.Getenv(name)
	if value == "" {
		return "", fmt.Errorf("the variable %s is not set; export it before starting Sandpiper", name)
	}
	after, err := expand(after)
	return before + value + after, err
}

func (p *process) transport() sdk.Transport {
	return &sdk.IOTransport{
		Reader: &messages{Closer: p.stdout, lines: bufio.NewReader(p.stdout), stray: &p.stderr}, Writer: p.stdin,
	}
}

// messages reads the lines that begin like JSON objects. Many servers also print banners, which go to stray.
type messages struct {
	io.Closer
	lines              *bufio.Reader
	stray              io.Writer
	pending            []byte
	midLine, isMessage bool
}

func (m *messages) Read(buffer []byte) (int, error) {
	for len(m.pending) == 0 {
		part, err := m.lines.ReadSlice('\n')
		if len(part) == 0 {
			return 0, err
		}
		if !m.midLine {
			m.isMessage = bytes.HasPrefix(bytes.TrimSpace(part), []byte("{"))
		}
		m.midLine = err != nil
		if m.isMessage {
			m.pending = part
		} else {
			_, _ = m.stray.Write(part)
		}
	}
	n := copy(buffer, m.pending)
	m.pending = m.pending[n:]
	return n, nil
}

func (p *process) explain(err error) error {
	if !p.dismissed.Load() && p.exits() {
		err = fmt.Errorf("it stopped (%s): %w", p.cmd.ProcessState, err)
	}
	said := p.stderr.String()
	if said != "" {
		return fmt.Errorf("%w\nits last output:\n%s", err, said)
	}
	return err
}

func (p *process) stopped() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) exits() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

func (p *process) close() {
	p.closing.Do(func() {
		p.dismissed.Store(true)
		p.stdin.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			if !p.exits() {
				_ = syscall.Kill(-p.cmd.Process.Pid, signal)
			}
		}
		<-p.exited
		p.stdout.Close()
	})
}

// tail keeps the last bytes written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	t.data = t.data[max(0, len(t.data)-tailBytes):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
}
