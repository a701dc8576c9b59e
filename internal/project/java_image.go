package project

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"sandpiper/internal/textutil"
)

var (
	gradleBuilds = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	gradleInputs = []string{"*.gradle", "*.gradle.kts", "*.versions.toml", "gradle.properties", "*.lockfile"}
	// mavenReleases are the elements of a POM that name a release of Java.
	mavenReleases = []string{
		"release", "testRelease", "source", "target", "maven.compiler.release", "maven.compiler.testRelease",
		"maven.compiler.source", "maven.compiler.target", "java.version", "jdk.version",
	}
	// A toolchain asks for exactly one JDK, and a compatibility for any that is as new.
	gradleToolchain     = `(?:JavaLanguageVersion\.of|jvmToolchain)\((\d\d?)\)`
	gradleCompatibility = `(?:JavaVersion\.VERSION_|Compatibility\s*=\s*["']?)(\d\d)\b`
	baseFolder          = textutil.Pattern(`^\$\{[\w.]*basedir\}/`)
)

func (java) Manifests() []string {
	return append([]string{"pom.xml", ".java-version", "gradle-wrapper.properties"}, gradleInputs...)
}

func (java) Image(d *draft) {
	mavens := d.projects(always, "pom.xml")
	// A project that has both is tested with Maven.
	gradles := filter(d.projects(always, gradleBuilds...), func(dir string) bool {
		return enclosing(mavens, path.Join(dir, "build.gradle")) == ""
	})
	if len(mavens)+len(gradles) == 0 {
		return
	}
	artifacts := &installer{image: &d.image, root: "/workspace"}
	jdk := jdkFor(installMaven(d, artifacts, mavens))
	if len(gradles) > 0 {
		jdk = installGradle(d, artifacts, gradles, latest(jdk, version{17}))
	}
	for _, pin := range d.pins(slices.Concat(mavens, gradles), "java", ".java-version") {
		// jenv and asdf put the vendor first, as in temurin64-17.0.9.
		releases := find(`(?:^|-)(?:1\.)?(\d\d?)(?:\D|$)`, pin.allowed)
		if len(releases) > 0 {
			jdk = parseVersion(releases[0])
			break
		}
	}
	tools := toolchain{
		title: "Java " + jdk.String(), folder: "java", specs: []string{jdk.spec("openjdk", 1), "maven 3.9.*"},
		programs: []string{"jar", "java", "javac", "javadoc", "javap", "jshell", "mvn"}, megabytes: 500,
		env: []string{
			"JAVA_HOME=/opt/sandpiper/java/lib/jvm",
			`MAVEN_ARGS="-B -o -Dmaven.repo.local=/cache/maven -Dmaven.repo.local.tail=/opt/project/maven"`,
		},
	}
	d.announce(tools.title)
	if len(mavens) > 0 {
		d.announce("Maven 3.9")
	}
	if len(gradles) > 0 {
		gradle := gradleVersion(d, gradles)
		tools.specs, tools.setup = append(tools.specs, gradle.spec("gradle", 1)), "gradle-setup.sh"
		tools.megabytes += 150
		d.announce("Gradle " + gradle.first(1).String())
	}
	d.use(tools)
}

// installMaven returns the highest release of Java that a POM names, or 0.
func installMaven(d *draft, artifacts *installer, dirs []string) (release int) {
	if len(dirs) == 0 {
		return 0
	}
	for _, name := range d.below(".", "pom.xml") {
		dir, pom := path.Dir(name), xmlTexts(d.text(name))
		artifacts.give(name, d.needed(name))
		for _, element := range mavenReleases {
			for _, text := range find(`(?m)^(?:1\.)?(\d\d?)$`, strings.Join(pom[element], "\n")) {
				if !aside(name) {
					release = max(release, parseVersion(text)[0])
				}
			}
		}
		// A profile can be switched on by a file's being there. Parent POMs, which are not at hand, name such files
		// profile.*.
		markers := append(d.in(dir, localPaths(pom["exists"])...), d.below(path.Join(dir, "src/site"), "profile.*")...)
		for _, marker := range markers {
			if d.has(".", marker) && path.Base(marker) != "pom.xml" {
				artifacts.give(marker, "")
			}
		}
		// Without a test to run, Maven does not fetch what runs tests.
		for _, folder := range append(localPaths(pom["testSourceDirectory"]), "src/test/java") {
			artifacts.show(path.Join(dir, folder, "EmptyTest.java"), "public class EmptyTest {}\n")
		}
	}
	for _, dir := range dirs {
		for _, name := range d.in(dir, ".mvn/extensions.xml", ".mvn/jvm.config", ".mvn/maven.config") {
			artifacts.give(name, d.needed(name))
		}
		d.install(artifacts, path.Join(dir, "pom.xml"), "maven_test")
	}
	return release
}

// localPaths keeps those of a POM's paths that lie below its folder and need no property.
func localPaths(paths []string) (local []string) {
	for _, name := range paths {
		name = baseFolder().ReplaceAllString(name, "")
		if filepath.IsLocal(name) && !strings.Contains(name, "$") {
			local = append(local, name)
		}
	}
	return local
}

// installGradle returns the JDK that the build scripts ask for, or else the usual one.
func installGradle(d *draft, artifacts *installer, dirs []string, usual version) version {
	var exact version
	for _, dir := range dirs {
		for _, name := range d.below(dir, gradleInputs...) {
			artifacts.give(name, d.needed(name))
			if aside(name) {
				continue
			}
			for _, text := range find(gradleToolchain, d.text(name)) {
				exact = latest(exact, parseVersion(text))
			}
			for _, text := range find(gradleCompatibility, d.text(name)) {
				usual = latest(usual, jdkFor(parseVersion(text)[0]))
			}
		}
		// The scripts may use plugins that the project builds first.
		for _, plugins := range []string{"buildSrc", "build-logic"} {
			d.showSources(artifacts, d.below(path.Join(dir, plugins), "*.kt", "*.groovy", "*.java"))
		}
		d.install(artifacts, d.in(dir, gradleBuilds...)[0], "gradle_fetch")
	}
	if exact != nil {
		return exact
	}
	return usual
}

func gradleVersion(d *draft, dirs []string) version {
	pins := d.pins(dirs, "gradle")
	for _, dir := range dirs {
		const wrapper = "gradle/wrapper/gradle-wrapper.properties"
		for _, named := range find(`(?m)^distributionUrl.*/gradle-(\d[\d.]*)-`, d.read(dir, wrapper)) {
			pins = append(pins, constraint{path.Join(dir, wrapper), named, semver.NPM})
		}
	}
	if len(pins) == 0 {
		return version{8}
	}
	usual := parseVersion(cmp.Or(versionNumbers().FindString(pins[0].allowed), "8"))
	return d.allowedVersions("Gradle", pins, usual)[0]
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
