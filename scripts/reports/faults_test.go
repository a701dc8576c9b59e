package main

import (
	"fmt"
	"testing"

	"sandpiper/internal/index"
)

func TestAFaultIsTheFirstChangeOfAHunkWithItsNeighbours(t *testing.T) {
	found := faults(
		"--- a/a.py\n+++ b/a.py\n@@ -10,6 +10,4 @@\n a\n b\n-c\n-d\n+e\n f\n-g\n@@ -30,2 +28,3 @@\n a\n+b\n c\n" +
			"diff --git a/b.py b/b.py\n--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n-a\n+b\n",
	)
	if got := fmt.Sprint(found); got != "[{a.py  11 14} {a.py  30 31} {b.py  1 1}]" {
		t.Fatal(got)
	}
	for first, want := range map[int]bool{11: true, 12: false} {
		if lines, file := holds([]index.Span{{Path: "a.py", First: first, Last: 30}}, found); lines != want || !file {
			t.Errorf("from line %d: lines %v, file %v", first, lines, file)
		}
	}
}
