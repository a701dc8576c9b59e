package index

import (
	"fmt"
	"strings"
	"testing"
)

func shop(t *testing.T) *Index {
	steps := ""
	for i := range 60 {
		steps += fmt.Sprintf("    step%d = run(order, %d)\n\n", i, i)
	}
	return New(folder(t, map[string]string{
		"shop/cart.py": "class Cart:\n    def total(self):\n        return add_up(self.items)\n\n" +
			"    def clear(self):\n        self.items = []\n\n" +
			"class Invoice:\n    def total(self):\n        return self.sum\n",
		"shop/numbers.py": "def add_up(xs):\n    return sum(xs[1:])\n\ndef halve(x):\n    return x / 2\n",
		"shop/order.py": "def submit(order):\n" + steps + "    raise ValueError('the voucher has run out')\n" +
			strings.ReplaceAll(steps, "step", "stage"),
		"shop/tax.py": "def rate(country):\n    # 增值税按国家计算\n    return RATES[country]\n\nRATES = {'de': 19}\n",
		"web/client.ts": "export function parseHTTPHeaders(raw) {\n  return raw.split(':')\n}\n" +
			"class Pool {\n  take() {}\n  give() {}\n}\n",
		"store/disk.go": "package store\n\nfunc (d *Disk) Load() {\n\td.a()\n}\n\n" +
			"func (d *Disk) Save() {\n\td.b()\n}\n",
		"examples/cart.py":   "class Cart:\n    def total(self):\n        return add_up(self.items)\n",
		"tests/test_cart.py": "def test_cart_total():\n    assert Cart().total() == 3\n",
	}))
}

func TestSearchPutsFirstWhatARequestIsAbout(t *testing.T) {
	x := shop(t)
	for request, want := range map[string]string{
		"the total of a cart is wrong":                      "shop/cart.py Cart.total",
		"`Invoice.total` is wrong":                          "shop/cart.py Invoice.total",
		"rename `clear`, which empties the items of a cart": "shop/cart.py Cart.clear",
		"parsing an http header drops the port":             "web/client.ts parseHTTPHeaders",
		"Bei parseHTTPHeaders geht der Port verloren":       "web/client.ts parseHTTPHeaders",
		"调用halve时出错":                                        "shop/numbers.py halve",
		"增值税不对":                                             "shop/tax.py rate",
		"Traceback:\n  File \"/usr/lib/shop/cart.py\", line 70, in clear\n" +
			"  File \"C:\\x\\shop\\numbers.py\", line 90, in halve\n" +
			"  File \"/usr/lib/python3/numbers.py\", line 2, in add_up\n": "shop/numbers.py halve",
		"TypeError\n    at Pool.give (/app/web/client.ts:60:3)\n" +
			"    at Pool.take (/app/web/client.ts:50:3)": "web/client.ts Pool.give",
		"panic: nil map\n\t/home/me/app/store/disk.go:8 +0x1d\n" +
			"\t/home/me/app/store/disk.go:4 +0x2a": "store/disk.go Disk.Save",
	} {
		spans, err := x.Search(t.Context(), request)
		if err != nil || len(spans) == 0 || spans[0].Path+" "+spans[0].Name != want {
			t.Errorf("%q: got %s, %v; want %s", request, describe(spans...), err, want)
		}
	}
}

func TestSearchFollowsCallsAndLeavesOutTheUnrelated(t *testing.T) {
	x := shop(t)
	spans, _ := x.Search(t.Context(), "Cart.total")
	if got := describe(spans...); !strings.Contains(got, "add_up") || strings.Contains(got, "halve") ||
		strings.Contains(got, "tests/") {
		t.Error(got)
	}
	for _, request := range []string{"", " \n", "\x00\xff", "hello there", strings.Repeat("zz.", 100_000)} {
		if spans, err := x.Search(t.Context(), request); err != nil || len(spans) > 0 {
			t.Errorf("%.20q: %s, %v", request, describe(spans...), err)
		}
	}
	if spans, err := New(folder(t, nil)).Search(t.Context(), "cart"); err != nil || len(spans) > 0 {
		t.Errorf("with no files: %v, %v", spans, err)
	}
}

func TestALongFunctionComesAsThePartThatMattersAndItsHeading(t *testing.T) {
	spans, _ := shop(t).Search(t.Context(), "it says that the voucher has run out")
	if s := spans[0]; s.First > 122 || s.Last < 122 || s.Last-s.First > wholeLines ||
		describe(spans[1]) != "shop/order.py:1-1 submit" {
		t.Error(describe(spans...))
	}
}
