package project

import (
	"strings"
	"testing"
)

func TestInstalls(t *testing.T) {
	const none = "no install"
	for code, want := range map[string]string{
		"pip install rich": "rich",
		`cd x && python3.11 -m pip install -q --user 'rich>=13' "uvicorn[standard]" 2>&1 | tail -1`: "rich>=13 uvicorn[standard]",
		"/usr/bin/pip3 install -U pip; timeout 60 uv pip install httpx":                             "httpx",
		"pip install -r dev.in -e . -i https://x.example/simple":                                    "",
		"pip install git+https://x.example/y ./local x-1.whl $NAME a$(id) apt:sudo":                 "",
		"npm i -D zod@3 @types/node && npm test":                                                    "npm:@types/node npm:zod@3",
		"pnpm --filter web add left-pad":                                                            "npm:left-pad",
		"uv add --optional web flask; poetry add --optional six -E x; pnpm add -w ms":               "flask npm:ms six",
		"npm ci": "",
		"sudo apt-get update && sudo DEBIAN_FRONTEND=noninteractive apt-get install -y jq": "apt:jq",
		"go mod tidy; cargo add serde":                                     "",
		"echo pip install rich":                                            none,
		"grep 'pip install rich' README.md # npm install x":                none,
		"npm test; pip list; npm run install; go test ./...; pip; python3": none,
		"pip install 'rich":                                                none,
		`python: subprocess.check_call([sys.executable, "-m", "pip", "install", "rich>=13,<14"])`: "rich>=13,<14",
		"python: import os\nos.system('pip install rich tqdm')":                                   "rich tqdm",
		"python: !pip install rich":         "rich",
		`python: print("pip install rich")`: none,
	} {
		language := "bash"
		if rest, ok := strings.CutPrefix(code, "python: "); ok {
			language, code = "python", rest
		}
		names, tries := PackagesInstalledBy(language, code)
		got := strings.Join(names, " ")
		if !tries {
			got = none
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestMissingPassesOverTheProjectsOwnModules(t *testing.T) {
	files := func() []string { return []string{"src/my_shop/cart.py", "tests/test_rich.py"} }
	for module, want := range map[string]string{"my_shop": "", "cart": "", "rich": "rich", "yaml": "PyYAML"} {
		if got, _ := MissingPackage("ModuleNotFoundError: No module named '"+module+"'", files); got != want {
			t.Errorf("%s: got %q, want %q", module, got, want)
		}
	}
}
