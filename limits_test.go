package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	maxPackages = 65
	maxMethods  = 35
)

// sourceImporter type-checks this module's declarations, and compiles nothing. It refuses other modules' packages,
// so the methods that a type gets by embedding one of their types are not counted.
type sourceImporter struct {
	t        *testing.T
	files    map[string][]string
	packages map[string]*types.Package
	set      *token.FileSet
}

func newSourceImporter(t *testing.T) *sourceImporter {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .GoFiles " "}}`, "./...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	s := &sourceImporter{t, map[string][]string{}, map[string]*types.Package{}, token.NewFileSet()}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		s.files[fields[0]] = fields[1:]
	}
	return s
}

func (s *sourceImporter) Import(path string) (*types.Package, error) {
	names, isOurs := s.files[path]
	if !isOurs {
		return nil, fs.ErrNotExist
	}
	if s.packages[path] == nil {
		var files []*ast.File
		for _, name := range names {
			name = filepath.Join(".", strings.TrimPrefix(path, "sandpiper"), name)
			file, err := parser.ParseFile(s.set, name, nil, parser.SkipObjectResolution)
			if err != nil {
				s.t.Fatal(err)
			}
			files = append(files, file)
		}
		config := types.Config{Importer: s, IgnoreFuncBodies: true, Error: func(error) {}}
		s.packages[path], _ = config.Check(path, s.set, files, nil) // its errors are about the refused packages
	}
	return s.packages[path], nil
}

func TestThereAreFewPackages(t *testing.T) {
	if count := len(newSourceImporter(t).files); count > maxPackages {
		t.Errorf("there are %d packages, and the limit is %d; put the new code with its subject", count, maxPackages)
	}
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	source, most := newSourceImporter(t), 0
	for path := range source.files {
		pkg, _ := source.Import(path)
		for _, name := range pkg.Scope().Names() {
			declared, isType := pkg.Scope().Lookup(name).(*types.TypeName)
			if !isType {
				continue
			}
			// An interface has its methods itself; any other type has them all through a pointer.
			count := max(
				types.NewMethodSet(declared.Type()).Len(),
				types.NewMethodSet(types.NewPointer(declared.Type())).Len(),
			)
			most = max(most, count)
			if count > maxMethods {
				t.Errorf("%s.%s has %d methods with the promoted ones, and the limit is %d; split it by job",
					path, name, count, maxMethods)
			}
		}
	}
	if most == 0 {
		t.Error("no methods were found, so nothing was checked")
	}
}
