package project_test

import (
	"strings"
	"testing"
)

func TestNoCredentialReachesTheBuild(t *testing.T) {
	recipe := detect(t, open(t, files{
		"requirements.txt": "# login: hunter2\n-i https://me@corp.example:hunter2@index.example/simple\nrich # hunter2\n" +
			"a @ https://files.example/a.zip?token=hunter2#sha256=00\n",
		"uv.toml": "publish-token = 'hunter2'\n[[index]]\nurl = 'https://me:hunter2@uv.example'\nanything = 'hunter2'\n",
		"pyproject.toml": "# hunter2\nproject.name = 'shop'\nbuild-system.requires = ['scikit-build-core']\n" +
			"tool.scikit-build.wheel.packages = ['kept-package']\ntool.deploy.pin = 'hunter2'\n" +
			"tool.hatch.envs.default.env-vars.PIN = 'hunter2'\n" +
			"[[tool.pdm.source]]\nurl = 'https://pdm.example'\npassword = 'hunter2'\n",
		"README.md":    "git clone https://hunter2@forge.example/shop",
		"package.json": `{"config": {"pin": "hunter2"}, "devDependencies": {"ms": "2.1.3"}}`,
		".npmrc":       "; hunter2\n@corp:registry=https://npm.example/\nfont_pin=hunter2\npublic-hoist-pattern[]=*eslint*\n",
		".yarnrc":      "\"//npm.example/:_authToken\" \"hunter2\"\n_auth hunter2\n--install.ignore-engines true\n",
		".yarnrc.yml": "npmScopes:\n  corp: {npmRegistryServer: 'https://yarn.example', npmAuthToken: hunter2}\n" +
			"npmAuthIdent: >-\n  hunter2\nnodeLinker: pnp # hunter2\n",
		"pnpm-workspace.yaml": "catalog:\n  react: 18.10\n'//npm.example/:_authToken': hunter2\n",
		"pom.xml": "<project><!-- hunter2 --><properties><sonar.token>hunter2</sonar.token>" +
			"<db.password>${env.PIN}</db.password></properties></project>",
		".mvn/maven.config":  "-Drevision=1.2 -Drepo.pin=hunter2\n-D deploy.token=hunter2\n-P ci\n",
		".mvn/jvm.config":    "-Dhttps.proxyPassword=hunter2 --add-opens java.base/java.lang=ALL-UNNAMED",
		"Cargo.toml":         "[package]\nname = 'a'\nmetadata.deploy.pin = 'hunter2'\n[dependencies]\nrpassword = '7.3'\n",
		".cargo/config.toml": "env.PIN = 'hunter2'\nregistries.corp = {index = 'sparse+https://cargo.example/', token = 'hunter2'}\n",
	}))
	given := seen(recipe)
	if strings.Contains(given, "hunter2") {
		t.Errorf("a credential reaches the build:\n%s", given)
	}
	for _, needed := range []string{
		"https://index.example/simple\nrich\n", "#sha256=00", "https://uv.example", "kept-package",
		"https://pdm.example",
		`"ms":"2.1.3"`, "@corp:registry=https://npm.example/", "public-hoist-pattern[]=*eslint*",
		"--install.ignore-engines true",
		"https://yarn.example", "nodeLinker: pnp", "react: 18.10", "${env.PIN}", "-Drevision=1.2\n-Pci\n",
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "rpassword = '7.3'", "sparse+https://cargo.example/",
	} {
		if !strings.Contains(given, needed) {
			t.Errorf("the build lacks %q", needed)
		}
	}
	for _, name := range []string{".yarnrc", ".mvn/maven.config", "uv.toml"} {
		if !strings.Contains(recipe.Text, "credentials in "+name+",") {
			t.Errorf("the offer is silent on %s:\n%s", name, recipe.Text)
		}
	}
}
