package project

import (
	"path"
	"path/filepath"
	"strings"
)

func (d *draft) addJava() {
	dirs := d.projects("pom.xml", func(string) bool { return true })
	if len(dirs) == 0 {
		return
	}
	artifacts := installer{image: &d.image, root: "/workspace"}
	release := 0
	for _, name := range d.below(".", "pom.xml") {
		pom := d.text(name)
		artifacts.give(name, d.needed(name))
		if !aside(name) {
			release = max(release, javaRelease(pom))
		}
		// A profile can be switched on by a file's being there. Parent POMs, which are not at hand, name such files profile.*.
		markers := d.in(path.Dir(name), strings.Join(find(`<exists>(?:\$\{[\w.]*basedir\}/)?([^<$\s]+)<`, pom), " "))
		for _, marker := range append(markers, d.below(path.Join(path.Dir(name), "src/site"), "profile.*")...) {
			if d.text(marker); path.Base(marker) != "pom.xml" {
				artifacts.give(marker, "")
			}
		}
		// Without a test to run, Maven does not fetch what runs tests.
		for _, folder := range append(find(`<testSourceDirectory>(?:\$\{[\w.]*basedir\}/)?([^<$]+)<`, pom), "src/test/java") {
			if filepath.IsLocal(folder) {
				artifacts.show(path.Join(path.Dir(name), folder, "EmptyTest.java"), "public class EmptyTest {}\n")
			}
		}
	}
	for _, dir := range dirs {
		for _, name := range d.in(dir, ".mvn/extensions.xml .mvn/jvm.config .mvn/maven.config") {
			artifacts.give(name, d.needed(name))
		}
		d.install(&artifacts, path.Join(dir, "pom.xml"), "maven_test")
	}
	jdk := jdkFor(release)
	for _, pin := range d.pins(dirs, ".java-version") {
		if v := parseVersion(strings.TrimPrefix(pin.allowed, "1.")); v != nil {
			jdk = v.first(1)
			break
		}
	}
	d.use(toolchain{
		title: "Java " + jdk.String(), folder: "java", specs: []string{jdk.spec("openjdk", 1), "maven 3.9.*"}, megabytes: 500,
		programs: "jar java javac javadoc javap jshell mvn",
		env:      `JAVA_HOME=/opt/sandpiper/java/lib/jvm MAVEN_ARGS="-B -o -Dmaven.repo.local=/cache/maven -Dmaven.repo.local.tail=/opt/project/maven"`,
	})
	d.toolchains = append(d.toolchains, "Maven 3.9")
}

// javaRelease is the highest that a POM names, or 0.
func javaRelease(pom string) (release int) {
	for _, text := range find(`<(?:(?:maven\.compiler\.)?(?:release|testRelease|source|target)|(?:java|jdk)\.version)>\s*(?:1\.)?(\d\d?)\s*<`, pom) {
		release = max(release, parseVersion(text)[0])
	}
	return release
}

// jdkFor chooses a long-term release. Java 8 gets 17, which compiles for it, because many plugins no longer run on 8.
func jdkFor(release int) version {
	if release == 0 || release == 8 {
		return version{17}
	}
	for _, lasting := range []int{8, 11, 17, 21, 25} {
		if release <= lasting {
			return version{lasting}
		}
	}
	return version{release}
}
