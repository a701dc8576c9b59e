package outline

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// In these sources ´ stands for a backtick.
var sources = []struct{ file, text, want string }{
	{"a.py", `import os

@route(
    "/a",
)
async def a(
    x=")",
):
    """
def no():
    """
# in the margin
    def inner(): return 1
    return [
1]

if os.name:
    class K(Base):
        n = 1  # class No:

        # Why.
        @property
        def größe(self):
            return '''
'''
print(a(1))
`, "a 3-15, a.inner 12-13, K 18-25, K.größe 21-25"},
	{"broken.py", "def a(:\n    pass\n\ndef b(\n    x\n):\n    pass\n", "a 1-2, b 4-7"},
	{"crlf.py", "class A:\r\n    def b(self):\r\n        pass\r\n\r\nx = 1\r\n", "A 1-3, A.b 2-3"},
	{"a.go", `package p

// F is.
func (t *T[K, V]) F(c byte) {
	g(´
func no() {
´, '{', "}")
loop:
	each := func() {
	}
	func() {}()
}

type (
	A struct {
		n int
	}
	B = int
)

func G[T any](
	x T,
) {
}
type N int
func (N) String() string { return "" }
`, "T.F 3-12, T.F.each 9-10, A 15-17, B 18-18, G 21-24, N 25-25, N.String 26-26"},
	{"a.js", `var merge = function merge(a, b) {
    var quote = /['{]/g, text = ´${a ? ´}´ : '´'}´;
    if (a) {
        each(a, function (x) {
        });
    }
};
Parser.prototype.run = function () {};
module.exports = function (text) {
    const twice = x =>
        x * 2
    const all = items.map(x => x)
    return { get(key) {
    } }
};
const api = {
  async load({ id } = {}) {
  },
  save: (x) => {
  },
}
describe('x', () => {
  function helper() {}
})
export default function () {}
`, "merge 1-7, Parser.run 8-8, module.exports 9-15, module.exports.twice 10-11, " +
		"api 16-21, api.load 17-18, api.save 19-20, helper 23-23, default 25-25"},
	{"a.tsx", `import {
  type Props,
} from "./p"
/** Doc. */
@Component({
  a: 1,
})
export abstract class K<T> extends B {
  private handle = async (e: Event): Promise<void> => {
  }
  @Input() static get size(): number { return 1 }
  async *walk<U>(
    a: string = "x",
  ): Promise<{ n: number }> {
    run(a)
  }
}
export const View: FC<Props> = ({
  a,
}) => <p>It's {a}</p>
export type Kind =
  | "a"
  | "b"
export interface Shape {
  area(): number;
}
const total = (
  1 + 2
)
const Row = React.memo((p) => {
  const style = {
  }
  const click = () => open(
    url(p), {
  })
})
function pick<
  T,
>(
  by: (x: T) => string,
) {}
`, "K 4-17, K.handle 9-10, K.size 11-11, K.walk 12-16, View 18-20, Kind 21-23, Shape 24-26, " +
		"Row 30-36, Row.click 33-35, pick 37-41"},
	{"a.rs", `mod other;
#[derive(Debug)]
pub struct S<'a>(&'a str);
impl<'a, T: Into<u8>> fmt::Display for S<'a> {
    pub(crate) async fn show<'b>(x: &'b str) -> char
    where
        T: Copy,
    {
        r#"a "{" \"#; '}'
    }
}
`, "S 2-3, S 4-11, S.show 5-10"},
	{"A.java", `public class A {
    @Override
    public Map<String, List<Integer>> get(int a)
            throws IOException {
        synchronized (this) {
            new Thread(r) {
            };
        }
    }
    A() { this(1); }
    abstract void none();
}
`, "A 1-12, A.get 2-9, A.A 10-10"},
	{"a.cc", `struct point *origin;
static struct point *
add(int a)
{
#ifdef X
  while (a) {
  }
#endif
}
int Box::size() const {
}
struct point {
  int x;
};
`, "add 3-9, Box.size 10-11, point 12-14"},
	{"a.rb", `module M
  class K < B
    def self.valid?(x)
      x # it's
    rescue E
    end
    def b; end
  end
end
run
`, "M 1-9, M.K 2-8, M.K.valid? 3-6, M.K.b 7-7"},
	{"a.kt", "class K {\n  override fun f(x: Int) {\n    repeat(x) {\n    }\n  }\n}\n", "K 1-6, K.f 2-5"},
	{"a.sh", "build() {\n  echo ${#x} # it's\n}\nbuild\n", "build 1-3"},
	{"a.lua", "local function a()\nend\nfunction M:b(x)\n  -- function no()\nend\n", "a 1-2, M.b 3-5"},
}

func TestParse(t *testing.T) {
	for _, source := range sources {
		var got []string
		for _, d := range Parse(source.file, strings.ReplaceAll(source.text, "´", "`")).Definitions {
			got = append(got, fmt.Sprintf("%s %d-%d", d.Name, d.First, d.Last))
		}
		if strings.Join(got, ", ") != source.want {
			t.Errorf("%s:\n got %s\nwant %s", source.file, strings.Join(got, ", "), source.want)
		}
	}
}

// These would run into the deadline of the tests if each quote were followed to the end of the file.
func TestQuotesThatNeverCloseDoNotHang(t *testing.T) {
	for _, piece := range []string{`\"`, "`${", "(/["} {
		text := "function a() {}\n" + strings.Repeat(piece, 400_000)
		if found := Parse("a.js", text).Definitions; len(found) != 1 {
			t.Errorf("%s: %v", piece, found)
		}
	}
}

func TestDamagedCodeStillGivesLinesOfTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, source := range sources {
			text := strings.ReplaceAll(source.text, "´", "`")
			from := rapid.IntRange(0, len(text)).Draw(t, "from")
			to := rapid.IntRange(from, len(text)).Draw(t, "to")
			noise := rapid.StringOf(rapid.RuneFrom([]rune("\"'`\\/*{}()#\n é"))).Draw(t, "noise")
			file := Parse(source.file, text[:from]+noise+text[to:])
			for _, d := range file.Definitions {
				if d.First < 1 || d.First > d.Head || d.Head > d.HeadEnd || d.HeadEnd > d.Last ||
					d.Last > len(file.Lines) {
					t.Fatalf("%s: %+v of %d lines", source.file, d, len(file.Lines))
				}
			}
		}
	})
}
