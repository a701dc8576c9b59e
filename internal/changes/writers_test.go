package changes_test

import (
	"context"
	"strings"
	"testing"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

const files = `find . -mindepth 1 -delete; mkdir -p d/e; for name in a b mine d/x d/e/y; do echo $name > $name; done; ln b b2`

func python(code string) string {
	return "python3 - <<'END'\nimport ctypes, mmap, os\n" + code + "\nEND"
}

func TestACallHasAllItsOwnWritesAndNoneOfTheUsers(t *testing.T) {
	p := newPlace(t)
	for _, c := range []struct{ command, want string }{
		{"echo 1 > new; echo 2 >> a; echo 3 >> a; rm d/x", "~a -d/x +new"},
		{"sed -i s/a/z/ a; cp -p a c; cp -a d f", "~a +c +f +f/e +f/e/y +f/x"},
		{"mv d f; echo more >> f/x", "-d -d/e -d/e/y -d/x +f +f/e +f/e/y +f/x"},
		{"cd d/e; echo 1 > ../../a; mkdir -p ./g//h/; rm -r ../e/y", "~a +d/e/g +d/e/g/h -d/e/y"},
		{"echo 1 >> b", "~b ~b2"},
		{"echo 1 >> b; rm b", "-b ~b2?"},
		{"ln a c; ln -s d/x s; echo 1 > s", "+c ~d/x +s"},
		{"ln -sfn /workspace/d /tmp/way; echo 1 > /tmp/way/x", "~d/x"},
		{"chmod 700 a d; truncate -s 1 d/x; mkfifo pipe", "~a ~d ~d/x +pipe"},
		{"cp -p a /tmp/a; echo z > a; touch -r /tmp/a a", "~a"},
		{"tar cf /tmp/d.tar d; rm -r d; mkdir f; tar xf /tmp/d.tar -C f; rm -r f/d/e", "-d -d/e -d/e/y -d/x +f +f/d +f/d/x"},
		{"exec 3> log; echo 1 >&3; mv log old; echo 2 >&3; echo 3 > /dev/fd/3", "+old"},
		{"echo 1 > /dev/null; echo 2 > /dev/stderr; echo 3 | tee >(cat) > a", "~a"},
		{"cp /bin/true t; ./t; for i in $(seq 20); do echo $i >> a & done; wait", "~a +t"},
		{`echo 1 > "$(printf 'caf\351')"`, "+caf\xe9"},
		{python("d = os.open('d', 0)\nos.rename('x', 'e/z', src_dir_fd=d, dst_dir_fd=d)\nos.truncate('a', 0)"), "~a +d/e/z -d/x"},
		{python("with open('a', 'r+b') as f: m = mmap.mmap(f.fileno(), 0)\nm[0] = 65"), "~a"},
		{python("os.setxattr('a', 'user.k', b'v')\nos.fchmod(os.open('d/x', 0), 0o600)"), "~a ~d/x"},
		{python("import sqlite3\nwith sqlite3.connect('db') as c: c.execute('create table t (a)')"), "+db"},
	} {
		p.user(files)
		if got, _ := p.call(t.Context(), c.command+"\n"+pause, "echo typed >> mine; echo typed > notes"); got != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.command, got, c.want)
		}
	}
}

func TestAFileThatBothWroteIsDoubtful(t *testing.T) {
	p := newPlace(t)
	const inPlace, replace = "echo typed >> a", "sed -i s/^/typed/ a"
	for _, c := range []struct{ command, user, want string }{
		{"PAUSE; echo 1 >> a; echo 1 > c", inPlace, "~a? +c"},
		{"echo 1 >> a; echo 1 > c; PAUSE", inPlace, "~a? +c"},
		{"echo 1 >> a; PAUSE", replace, "~a?"},
		{"echo 1 >> a; PAUSE; echo 2 >> a", inPlace, "~a?"},
		{"exec 3>> a; echo 1 >&3; PAUSE; echo 2 >&3", inPlace, "~a?"},
		{"exec 3>> a; PAUSE", inPlace, "~a?"},
		{"exec 3>> a; PAUSE; echo 2 >&3", replace, "~a?"},
		{"rm a; PAUSE", inPlace, "~a?"},
		{"PAUSE; mv a c", inPlace, "-a? +c?"},
		{"PAUSE; gzip notes", "echo typed > notes", "+notes.gz?"},
		{"mkdir f; PAUSE", "echo typed > f/notes", "+f"},
		{"PAUSE", "mv d f; rm a; git init -q", ""},
		// These go through the kernel unobserved, so nothing is known to be the user's.
		{"echo 1 > /proc/self/cwd/a; echo 1 > c; PAUSE", "echo typed >> mine", "~a? +c ~mine?"},
		{"exec 3>> b; rm b; echo 1 >&3; PAUSE", "echo typed >> mine", "-b ~b2? ~mine?"},
		{"ln -s c s; echo 1 > s", "", "+c? +s"},
		{python("ctypes.CDLL(None).prctl(4, 0)\nopen('a', 'w')"), "", "~a?"},
	} {
		p.user(files)
		if got, _ := p.call(t.Context(), strings.Replace(c.command, "PAUSE", pause, 1), c.user); got != c.want {
			t.Errorf("%s, and %s\n got %q\nwant %q", c.command, c.user, got, c.want)
		}
	}
}

func TestEveryFileIsListedThoughThePathChangesInMemory(t *testing.T) {
	p := newPlace(t)
	changes, output := p.call(t.Context(), python(`import threading
libc, name, done = ctypes.CDLL(None), ctypes.create_string_buffer(32), False
def flip():
    while not done:
        for folder in b'/tmp/aaaaa/', b'/workspace/': ctypes.memmove(name, folder, 11)
os.mkdir('/tmp/aaaaa')
threading.Thread(target=flip).start()
for i in range(100):
    name[11:14] = b'%03d' % i
    libc.close(libc.creat(name, 0o644))
done = True
print(*('+' + name for name in sorted(os.listdir())))`), "")
	if changes != strings.TrimSpace(output) {
		t.Errorf("listed %q, but made %q", changes, output)
	}
}

func TestObservedCodeSeesTheUsualResults(t *testing.T) {
	p := newPlace(t)
	p.user(files)
	_, got := p.call(t.Context(), python(`import errno, fcntl, tempfile
def attempt(call, *args):
    try: call(*args)
    except OSError as error: print(errno.errorcode[error.errno], end=' ')
attempt(open, 'none/x', 'w'), attempt(open, 'a', 'x'), attempt(open, 'd', 'w'), attempt(open, '/etc/x', 'w')
attempt(os.mkdir, 'd'), attempt(os.rmdir, 'd'), attempt(os.unlink, 'a/'), attempt(os.rename, 'a', '/tmp/a')
attempt(os.fchmod, 99, 0), attempt(open, '/proc/1/mem', 'r+b'), attempt(open, '/proc/1/fd/4', 'w')
libc = ctypes.CDLL(None, use_errno=True)
for io_uring_or_openat2 in 425, 437: print(libc.syscall(io_uring_or_openat2, 0, 0, 0, 0), errno.errorcode[ctypes.get_errno()], end=' ')
os.umask(0o27), os.mkdir('f'), tempfile.TemporaryFile().write(b'1')
file = os.open('c', os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o666)
again = os.open('c', os.O_WRONLY | os.O_APPEND)
print(oct(os.stat('f').st_mode), oct(os.stat('c').st_mode), os.get_inheritable(file), os.get_blocking(again), end=' ')
print(bool(fcntl.fcntl(again, fcntl.F_GETFL) & os.O_APPEND), open('/proc/self/oom_score_adj').read())`), "")
	want := "ENOENT EEXIST EISDIR EROFS EEXIST ENOTEMPTY ENOTDIR EXDEV EBADF EACCES EACCES -1 ENOSYS -1 ENOSYS " +
		"0o40750 0o100640 False True True 1000"
	if strings.TrimSpace(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestSignalsDoNotMakeASystemCallHappenTwice(t *testing.T) {
	p := newPlace(t)
	changes, _ := p.call(t.Context(), python(`import signal
signal.signal(signal.SIGALRM, lambda *_: None), signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for _ in range(200):
    os.mkdir('d'), open('d/f', 'x').close(), os.rename('d/f', 'last'), os.rmdir('d')
signal.setitimer(signal.ITIMER_REAL, 0)`), "")
	if changes != "+last" {
		t.Errorf("changed %q", changes)
	}
}

func TestKeptStateWritesThroughAFileThatAnEarlierCallOpened(t *testing.T) {
	p := newPlace(t)
	if err := p.box.SetKeepState(true); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ code, want string }{{"f = open('log', 'wb', 0)", "+log"}, {"f.write(b'1')", "~log"}, {"1", ""}} {
		before := must(p.store.BeginObserved(t.Context()))
		must(p.box.Run(before.Observe(t.Context()), sandbox.Call{Code: c.code}))
		p.user("echo typed >> mine")
		if got := list(must(before.End(t.Context()))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.code, got, c.want)
		}
	}
}

func TestTheSandboxCannotWriteInARepositoryThatTheUserHasJustMade(t *testing.T) {
	p := newPlace(t)
	changes, output := p.call(t.Context(), "git init -q own; "+pause+"; (echo 1 > .git/hooks/pre-commit) 2>&1 || true", "git init -q")
	if !strings.Contains(output, "Read-only file system") || strings.Contains(changes, "pre-commit") || strings.Contains(changes, "?") {
		t.Errorf("changed %q, with the output %q", changes, output)
	}
	p.user("test ! -e .git/hooks/pre-commit; test -e own/.git/HEAD")
}

func TestAJobHasItsOwnWritesAlsoDuringACall(t *testing.T) {
	p, ctx := newPlace(t), t.Context()
	p.user(files)
	var stretches []string
	over := false
	watch := &checkpoint.Watch{Began: func(string) {}, Last: func() bool { return over }}
	watch.Ended = func(_ string, changes []workspace.Change, err error) {
		if found := list(must(changes, err)); found != "" {
			stretches = append(stretches, found)
		}
	}

	before := must(p.store.BeginObserved(ctx))
	running, stop := context.WithCancel(before.Observe(ctx))
	started, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		must(p.box.RunJob(running, sandbox.Call{
			Language: sandbox.Bash, Stdout: onPause(func() { close(started) }),
			Code: `exec 3> log; mkfifo /tmp/go /tmp/done; exec 4<> /tmp/go 5<> /tmp/done; echo paused
				read <&4; echo 1 >&3; echo 1 > built; echo >&5; sleep 600`,
		}, nil))
	}()
	<-started
	p.store.Watch(watch)
	if got := list(must(before.End(ctx))); got != "+log" {
		t.Errorf("the job's call has %q", got)
	}
	p.user("echo typed >> mine")
	if got, _ := p.call(ctx, "exec 4> /tmp/go; echo >&4; read < /tmp/done; echo 1 >> a", ""); got != "~a" {
		t.Errorf("the call beside it has %q", got)
	}
	watch.Cut(ctx)
	p.user("echo typed >> built; echo typed >> a")
	watch.Cut(ctx)
	p.user("echo typed >> log")
	watch.Cut(ctx)
	stop()
	<-ended
	over = true
	watch.Cut(ctx)
	if got := strings.Join(stretches, ", "); got != "+built ~log, ~log?" {
		t.Errorf("the job has %q", got)
	}
}
