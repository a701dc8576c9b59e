package project

import (
	"strings"

	"sandpiper/internal/textutil"
)

const (
	pypiExtras = `(?:\[` + packageWord + `(?:,` + packageWord + `)*\])?`
	pypiBound  = `(?:[=!<>~]=|[<>])[0-9][0-9a-z.*+]*`
)

var pypi = &registry{
	validName: textutil.Pattern(`^` + packageWord + pypiExtras + `(?:` + pypiBound + `(?:,` + pypiBound + `)*)?$`),
	missing:   `(?:ModuleNotFoundError: No module named '|python[0-9.]*: No module named )([\w.]+)`,
	packageOf: packageOfModule,
}

func pythonInstallers() []installCommand {
	shared := []string{
		"-r", "--requirement", "--requirements", "-c", "--constraint", "--constraints", "-e", "--editable", "-i",
		"--index", "--index-url", "--extra-index-url", "--default-index", "--index-strategy", "--find-links", "-t",
		"--target", "--prefix", "--root", "--trusted-host", "--proxy", "--timeout", "--retries", "--only-binary",
		"--no-binary", "--python", "-p", "--python-version", "--platform", "--upgrade-strategy",
		"--upgrade-package", "--cache-dir", "-C", "--directory", "--project", "--package", "--script", "--group", "-G",
		"--extra", "--extras", "--with", "--without", "--only", "--source", "--tag", "--branch", "--rev", "--marker",
		"--bounds", "--resolution", "--prerelease", "--categories", "--channel", "--name", "-n",
	}
	installer := func(program string, ownOptions ...string) installCommand {
		return installCommand{
			programs: []string{program}, group: "pip", verbs: []string{"install", "add", "sync"},
			valueOptions: append(ownOptions, shared...), ignored: []string{"pip", "setuptools", "wheel"},
		}
	}
	return []installCommand{
		installer("pip", "-P", "-f"), installer("uv", "-P", "-f", "--optional"), installer("poetry", "-E"),
		installer("pdm"), installer("pipenv"), installer("pipx"), installer("conda"),
	}
}

// modulePackages has the modules that are not named as their package. An empty value means that none would help.
var modulePackages = map[string]string{
	"attr": "attrs", "bs4": "beautifulsoup4", "Crypto": "pycryptodome", "cv2": "opencv-python-headless",
	"dateutil": "python-dateutil", "docx": "python-docx", "dotenv": "python-dotenv", "fitz": "pymupdf",
	"git": "GitPython", "google": "", "google.protobuf": "protobuf", "grpc": "grpcio", "jose": "python-jose",
	"jwt": "PyJWT", "magic": "python-magic", "MySQLdb": "mysqlclient", "OpenSSL": "pyOpenSSL",
	"PIL": "pillow", "pkg_resources": "setuptools", "pptx": "python-pptx", "psycopg2": "psycopg2-binary",
	"serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn", "tkinter": "apt:python3-tk",
	"yaml": "PyYAML", "zmq": "pyzmq", "pip": "", "ensurepip": "", "app": "", "src": "", "test": "",
	"tests": "", "lib": "", "main": "", "utils": "", "config": "",
}

func packageOfModule(module string) string {
	if name, ok := modulePackages[module]; ok {
		return name
	}
	// For a dotted name Python found the package and not its part.
	if strings.Contains(module, ".") {
		return ""
	}
	return strings.ReplaceAll(module, "_", "-")
}
