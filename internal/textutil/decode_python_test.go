package textutil

import (
	"strings"
	"testing"
)

func TestCodingLineCountsWherePythonReadsIt(t *testing.T) {
	for source, want := range map[string]string{
		"# -*- coding: latin-1 -*-\r\n'caf\xe9'\r\n":     "'café'\n",
		"#!/usr/bin/python\n# coding=cp1252\n'\x80'":     "'€'",
		"\n# vim: fileencoding=Windows-1251\n'\xe4\xe0'": "'да'",
		"# coding: utf-8\n'café'":                        "'café'",
		"x = 1\n# coding: latin-1\n'café'":               "'café'",
	} {
		if got, err := DecodePython([]byte(source)); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("%q gave %q, %v", source, got, err)
		}
	}
	if _, err := DecodePython([]byte("# coding: shift_jis\n'\x82\xa0'")); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Error(err)
	}
}
