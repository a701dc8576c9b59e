package project_test

import "testing"

const (
	goMod  = "module shop\n\ngo 1.24\n"
	cartGo = `package cart

func Total(price, discount int) int {
	if discount > 0 {
		// The fault.
		price += discount
	}
	return price
}

func First(prices []int) int {
	return prices[0]
}
`
)

// One sandbox serves all cases, so that the standard library is compiled once.
func TestGo(t *testing.T) {
	t.Parallel()
	s := openProject(t, ecosystemFiles{"go.mod": goMod})
	runsOfGo(t, s)

	t.Run("subtests and panics behind make", func(t *testing.T) {
		report := s.trace(t, ecosystemFiles{
			"Makefile":   "test:\n\tgo test -C api -tags shop $$(go list -C api -tags shop ./...)\n",
			"api/go.mod": goMod, "api/cart/cart.go": cartGo,
			"api/sale_test.go": `//go:build shop
package shop
import ("testing"; "shop/cart")
func TestTotal(t *testing.T) {
	for name, discount := range map[string]int{"no discount": 0, "a (small) one": 1} {
		t.Run(name, func(t *testing.T) {
			if got := cart.Total(5, discount); got != 5-discount {
				t.Errorf("got %d, want %d", got, 5-discount)
			}
		})
	}
}
func TestFirst(t *testing.T) {
	t.Run("empty", func(t *testing.T) { cart.First(nil) })
}
func TestAfterThePanic(t *testing.T) { cart.First([]int{1}) }
func TestSecondPanic(t *testing.T) { cart.First(nil) }
func TestLater(t *testing.T) { t.Skip() }
`,
		}, "make test")
		tests := outcomes(t, report, results{
			"api > shop.TestTotal/no_discount": passed, "api > shop.TestTotal/a_(small)_one": failed,
			"api > shop.TestFirst/empty":   failed,
			"api > shop.TestAfterThePanic": passed, "api > shop.TestSecondPanic": failed, "api > shop.TestLater": skipped,
		})
		wrong := tests["api > shop.TestTotal/a_(small)_one"]
		covers(t, wrong, "api/cart/cart.go", 3, 4, 6, 8)
		covers(t, tests["api > shop.TestTotal/no_discount"], "api/cart/cart.go", 3, 4, 8)
		endsAt(t, wrong, "api/sale_test.go", 8)
		if wrong.Message != "got 6, want 4" || wrong.Path != "api/sale_test.go" || wrong.Line != 4 {
			t.Errorf("got %+v", wrong)
		}
		for _, name := range []string{"api > shop.TestFirst/empty", "api > shop.TestSecondPanic"} {
			if tests[name].Message != "panic: runtime error: index out of range [0] with length 0" {
				t.Errorf("%s: got %q", name, tests[name].Message)
			}
			endsAt(t, tests[name], "api/cart/cart.go", 12)
			covers(t, tests[name], "api/cart/cart.go", 11, 12)
		}
		says(t, report.Output, "--- FAIL: TestTotal/a_(small)_one", "sale_test.go:8: got 6, want 4")
	})

	t.Run("a package that does not compile", func(t *testing.T) {
		report := s.trace(t, ecosystemFiles{
			"go.mod": goMod, "cart/cart.go": "package cart\n\nvar Size int = missing\n",
			"sale/sale_test.go": "package sale\nimport _ \"shop/cart\"\n",
		}, "cd sale && go test")
		test := outcomes(t, report, results{"shop/sale": failed})["shop/sale"]
		says(t, test.Message, "undefined: missing")
		endsAt(t, test, "cart/cart.go", 3)
		if !test.LoadError {
			t.Errorf("got %+v", test)
		}
	})
}
