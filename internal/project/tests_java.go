package project

import (
	"io/fs"
	"path"
	"strings"
)

// java covers Maven. It finds Gradle's projects too, which give no report.
type java struct{}

var mavenModule = lazy(`<module>\s*([^<]+?)\s*</module>`)

func (java) Hooks() TestHooks {
	wrapper := `case " $* " in *[\ :-]"test "* | *" verify "* | *" package "* | *" install "*) ` +
		standIn("maven") + ` ;; esac`
	return TestHooks{Folder: "java", Wrappers: map[string]string{"mvn": wrapper}}
}

func (java) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }

func (java) Detect(t Tree) (projects []Suite) {
	isModule := map[string]bool{}
	poms := t.folders("pom.xml")
	for _, dir := range poms {
		for _, module := range mavenModule().FindAllStringSubmatch(t.read(dir, "pom.xml"), -1) {
			isModule[path.Join(dir, module[1])] = true
		}
	}
	for _, dir := range t.folders("pom.xml", "gradlew") {
		// A pom.xml among a project's sources is a template, or the input of a test.
		isResource := strings.Contains("/"+dir, "/src/") && enclosing(poms, dir) != ""
		switch {
		case isModule[dir] || isResource:
		case t.has(dir, "pom.xml"):
			projects = append(projects, newProject(dir, "java", "mvn -q test", path.Join(dir, "pom.xml")))
		default:
			projects = append(projects, newProject(dir, "java", "./gradlew test", path.Join(dir, "gradlew")))
		}
	}
	return projects
}
