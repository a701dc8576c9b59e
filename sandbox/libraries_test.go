package sandbox_test

import (
	"bytes"
	"image/png"
	"os"
	"strings"
	"testing"

	"sandpiper/sandbox"
)

// These need the libraries of the image, which the host's Python, and so bubblewrap, may lack.
func openImage(t *testing.T) box { return open(t, func(c *sandbox.Config) { c.Engine = "docker" }) }

func TestPreloadedLibrariesBehaveAsIfJustImported(t *testing.T) {
	t.Parallel()
	b := openImage(t)
	const draw = "import pandas, random, numpy\nprint(random.random(), numpy.random.rand())"
	first, second := strings.Fields(b.python(draw)), strings.Fields(b.python(draw))
	if first[0] == second[0] || first[1] == second[1] {
		t.Errorf("drew %v, then %v", first, second)
	}
	// Only a preloaded library is frozen out of the collector's sight.
	const preloaded = "\nimport gc; print(not any(o is vars(numpy) for o in gc.get_objects()))"
	equal(t, b.python("# comment\nimport os, numpy as np\nimport pandas, numpy"+preloaded), "True")
	equal(t, b.python("import os\nos.environ['OMP_NUM_THREADS'] = '1'\nimport numpy"+preloaded), "False")

	b.python("import pandas; pandas.options.display.width = 7")
	equal(t, b.python("import pandas; print(pandas.options.display.width)"), "80")
	equal(t, b.python("import numpy, sys; print('pandas' in sys.modules)"), "False")
	equal(t, b.python("import sys; print('numpy' in sys.modules)"), "False")
	b.python("import pandas\nf = open('out.csv', 'w'); pandas.DataFrame({'a': [1]}).to_csv(f)")
	equal(t, b.bash("cat out.csv"), ",a\n0,1")
	equal(t, string(b.succeeds(sandbox.Call{Code: "import numpy\nresult = [numpy.int64(1), numpy.arange(2)]", WantData: true}).Data), "[1,[0,1]]")

	b.write("pandas.py", "print('my pandas')")
	equal(t, b.python("import pandas"), "my pandas")
	b.bash("rm pandas.py; mkdir numpy; echo 'raise SystemExit(5)' > numpy/__init__.py")
	equal(t, b.run("import pandas").ExitCode, 5)
	b.bash("rm -r numpy")

	b.bash("kill -9 -1")
	equal(t, b.python("import numpy; print(numpy.ones(2).sum())"), "2.0")
}

func TestNumpyImportsNearThePidLimit(t *testing.T) {
	t.Parallel()
	equal(t, openImage(t).python(`
import os, signal
while len([name for name in os.listdir("/proc") if name.isdigit()]) < 63:
    if os.fork() == 0:
        signal.pause()
import numpy
print((numpy.ones((200, 200)) @ numpy.ones((200, 200)))[0, 0])`), "200.0")
}

func TestShownFiguresAreReportedAndNotWritten(t *testing.T) {
	t.Parallel()
	b := openImage(t)
	const code = "import matplotlib; matplotlib.use('Agg')\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show()\nplt.plot([2, 1]); plt.show()"
	for _, call := range []sandbox.Call{{Code: code}, {Language: sandbox.Bash, Code: `python3 -c "$1"`, Args: []string{code}}} {
		result := b.succeeds(call)
		if len(result.Figures) != 2 || bytes.Equal(result.Figures[0].PNG, result.Figures[1].PNG) {
			t.Fatalf("got %d figures, want 2 that differ: %s", len(result.Figures), result.Error)
		}
		if _, err := png.Decode(bytes.NewReader(result.Figures[1].PNG)); err != nil {
			t.Error(err)
		}
	}
	equal(t, len(b.run("pass").Figures), 0)
	if entries, err := os.ReadDir(b.dir); err != nil || len(entries) > 0 {
		t.Errorf("the workspace holds %v, %v", entries, err)
	}
}
