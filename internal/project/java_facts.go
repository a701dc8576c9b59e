package project

import "io/fs"

func (java) Facts() Facts {
	return Facts{
		Name: "java", Extensions: []string{".java", ".kt", ".scala", ".groovy"},
		UsualCommands: []usualCommand{
			{[]string{"pom.xml"}, "", "Build", "mvn -q compile"},
			{[]string{"gradlew"}, "", "Build", "./gradlew assemble"},
		},
		Compilers:     []string{`javac`},
		TaskRunners:   []string{`mvn`, `gradle`},
		TestRunners:   []string{`(?:mvnw?|gradlew?)(?: -\S+| clean)* (?:test|verify|check)`},
		FilterOptions: []string{"-Dtest", "--tests"},
		TestSettings:  []string{"pom.xml", "*.gradle", "*.gradle.kts", "gradlew", "mvnw", "maven.config", "jvm.config"},
		Programs: map[string]string{
			"java": "apt:default-jdk-headless", "javac": "apt:default-jdk-headless", "mvn": "apt:maven",
		},
	}
}

// Diagnostics has nothing, since Java has no check that is quicker than its build.
func (java) Diagnostics(fs.FS, string) []Linter { return nil }
