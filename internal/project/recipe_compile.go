package project

import (
	"regexp"

	"sandpiper/internal/textutil"
)

// compileSigns are what a build says when a package has no binary for this machine and cannot be compiled as it is.
// Each has the packages that it lacks besides the compiler. The first that matches counts.
var compileSigns = []struct {
	sign     func() *regexp.Regexp
	packages []string
}{
	{textutil.Pattern(`pg_config (?:executable not found|is required)|libpq-fe\.h: No such`), headers("apt:libpq-dev")},
	{
		textutil.Pattern(`Can not find valid pkg-config name|mysql_config:? not found`),
		headers("apt:default-libmysqlclient-dev", "apt:pkg-config"),
	},
	{textutil.Pattern(`\b(?:lber|sasl)\.h: No such`), headers("apt:libldap2-dev", "apt:libsasl2-dev")},
	{textutil.Pattern(`\bffi\.h: No such`), headers("apt:libffi-dev")},
	{textutil.Pattern(`libxml2 and libxslt development`), headers("apt:libxml2-dev", "apt:libxslt1-dev", "apt:zlib1g-dev")},
	{textutil.Pattern(`library files could not be found for (?:zlib|jpeg)`), headers("apt:libjpeg-dev", "apt:zlib1g-dev")},
	{
		textutil.Pattern(`Python\.h: No such|command '[\w/-]*(?:cc|[gc]\+\+)' failed: No such|` +
			`No such file or directory: '[\w/-]*(?:cc|[gc]\+\+)'|you need a C compiler|Unknown compiler\(s\)`),
		headers(),
	},
	// node-gyp has Node's headers, and runs make.
	{textutil.Pattern(`\bmake(?:\[\d+\])?: (?:g?cc|[gc]\+\+): (?:No such file|Command not found|not found)`), nil},
}

// headers adds those of Python to a library's.
func headers(library ...string) []string { return append([]string{"apt:python3-dev"}, library...) }

// PackagesToCompile returns what a line of a build's log shows to be missing, as names for /install.
func PackagesToCompile(line string) []string {
	for _, known := range compileSigns {
		if known.sign().MatchString(line) {
			return append([]string{"apt:build-essential"}, known.packages...)
		}
	}
	return nil
}
