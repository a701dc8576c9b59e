package project

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// java covers Maven and Gradle.
type java struct{}

func (java) Hooks() TestHooks {
	const mavenTests = `case " $* " in *[\ :-]"test "* | *" verify "* | *" package "* | *" install "*) %s ;; esac`
	const gradleTests = `case " $* " in *[\ :]"test "* | *[\ :]"check "* | *[\ :]"build "*) %s ;; esac`
	mvn, gradle := fmt.Sprintf(mavenTests, standIn("maven")), fmt.Sprintf(gradleTests, standIn("gradle"))
	return TestHooks{Folder: "java", Wrappers: map[string]string{"mvn": mvn, "gradle": gradle}}
}

func (java) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

func (java) Detect(t Tree) (projects []Suite) {
	isModule := map[string]bool{}
	poms := t.folders("pom.xml")
	for _, dir := range poms {
		for _, module := range xmlTexts(t.read(dir, "pom.xml"))["module"] {
			isModule[path.Join(dir, module)] = true
		}
	}
	gradleFiles := append([]string{"gradlew"}, gradleBuilds...)
	builds := t.folders(append(gradleFiles, "pom.xml")...)
	for _, dir := range builds {
		// A pom.xml among a project's sources is a template, or the input of a test.
		isResource := strings.Contains("/"+dir, "/src/") && enclosing(poms, dir) != ""
		switch {
		case isModule[dir] || isResource:
		case t.has(dir, "pom.xml"):
			projects = append(projects, newSuite(dir, "java", "mvn -q test", path.Join(dir, "pom.xml")))
		case dir == "." || enclosing(builds, dir) == "":
			// ./gradlew would download the Gradle that the image has already.
			source := gradleFiles[slices.IndexFunc(gradleFiles, func(name string) bool { return t.has(dir, name) })]
			projects = append(projects, newSuite(dir, "java", "gradle test", path.Join(dir, source)))
		}
	}
	return projects
}
