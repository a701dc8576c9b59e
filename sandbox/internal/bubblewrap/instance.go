package bubblewrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"sandpiper/sandbox/internal/engine"
)

// The descriptors that bwrap gets after the standard three.
const (
	infoFile   = 3
	firstInput = 4
)

// instance is a running bwrap and its standard streams.
type instance struct {
	stdin, stdout *os.File
	stderr        engine.Tail
	info          engine.Info
	// first is the sandbox's process 1. When it dies, the kernel kills the rest.
	first *os.Process
	// done closes when bwrap has ended, with exit set.
	done    chan struct{}
	exit    error
	forget  func()
	closing sync.Once
}

func launch(bwrap string, p plan, info engine.Info) (_ *instance, err error) {
	// The options hold the sandbox's environment, which a command line would show to every user.
	p.add("--info-fd", strconv.Itoa(infoFile))
	options := p.input([]byte(strings.Join(p.options, "\x00") + "\x00"))
	readers, writers, err := pipes(3 + len(p.inputs))
	if err != nil {
		return nil, err
	}
	i := &instance{stdin: writers[0], stdout: readers[1], info: info, done: make(chan struct{})}
	report := readers[2]
	defer report.Close()

	closeInheritedOnExec()
	cmd := exec.Command(bwrap, append([]string{"--args", options, "--"}, p.command...)...)
	cmd.Env, cmd.Dir = []string{}, "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = readers[0], writers[1], &i.stderr
	cmd.ExtraFiles = append([]*os.File{writers[2]}, readers[3:]...)
	// Ctrl+C in the terminal is for us to handle.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	started := make(chan error)
	go func() {
		// --die-with-parent watches the thread that started bwrap, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(i.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			i.exit = cmd.Wait()
		}
	}()
	err = <-started
	closeAll(append(cmd.ExtraFiles, readers[0], writers[1]))
	var feeding sync.WaitGroup
	for n, data := range p.inputs {
		feeding.Go(func() {
			// bwrap reports whatever it could not read.
			_, _ = writers[3+n].Write(data)
			writers[3+n].Close()
		})
	}
	feeding.Wait()

	var reported struct {
		Pid int `json:"child-pid"`
	}
	if err != nil {
		err = fmt.Errorf("start %s: %w", bwrap, err)
	} else if json.NewDecoder(report).Decode(&reported) != nil || reported.Pid <= 0 {
		_ = cmd.Process.Kill()
		<-i.done
		err = cannotStart(i.Stderr())
	} else {
		// The Process holds a pidfd, so a later kill cannot hit another owner of the number.
		i.first, err = os.FindProcess(reported.Pid)
	}
	if err != nil {
		closeAll([]*os.File{i.stdin, i.stdout})
		return nil, err
	}
	i.info.ID = strconv.Itoa(reported.Pid)
	return i, nil
}

// closeInheritedOnExec stops the descriptors that our own parent left open from passing through bwrap into the sandbox.
var closeInheritedOnExec = sync.OnceFunc(func() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if file, err := strconv.Atoi(entry.Name()); err == nil && file > 2 {
			syscall.CloseOnExec(file)
		}
	}
})

func pipes(n int) (readers, writers []*os.File, err error) {
	for range n {
		reader, writer, err := os.Pipe()
		if err != nil {
			closeAll(append(readers, writers...))
			return nil, nil, err
		}
		readers, writers = append(readers, reader), append(writers, writer)
	}
	return readers, writers, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (i *instance) Read(p []byte) (int, error) {
	n, err := i.stdout.Read(p)
	if errors.Is(err, io.EOF) {
		// bwrap holds the pipe too, so it is ending. After that Stderr is complete.
		<-i.done
	}
	return n, err
}

func (i *instance) Write(p []byte) (int, error) { return i.stdin.Write(p) }
func (i *instance) Info() engine.Info           { return i.info }
func (i *instance) Stderr() string              { return i.stderr.String() }

// Close returns once nothing in the sandbox runs.
func (i *instance) Close() error {
	i.closing.Do(func() {
		select {
		case <-i.done:
		default:
			_ = i.first.Kill()
		}
		closeAll([]*os.File{i.stdin, i.stdout})
		<-i.done
		_ = i.first.Release()
		i.forget()
	})
	return nil
}
