package project

import "slices"

// These list all that a build gets of each file. A dot leads into a table, and * stands for any part of a name.
// Case, dashes and underscores do not count, since pnpm spells one setting as node-linker and as nodeLinker.
var (
	packageKeys = []string{
		"name", "version", "private", "license", "type", "main", "module", "types", "typings", "exports", "imports",
		"bin", "directories", "files", "*dependencies", "*dependenciesMeta", "overrides", "resolutions", "workspaces",
		"catalog*", "engines", "os", "cpu", "libc", "packageManager", "pnpm", "installConfig", "flat",
	}
	nodeSettingKeys = []string{
		"registry", "@*:registry", "replace-registry-host", "strict-ssl", "*peer-deps", "*peer-dependencies",
		"*-peers", "peerDependencyRules", "resolve-peers-from-workspace-root", "dedupe-*", "prefer-dedupe", "force",
		"engine-strict", "ignore-engines", "ignore-optional", "ignore-scripts", "omit", "include", "install-links",
		"install-strategy", "package-lock", "lockfile", "lockfile-version", "shared-workspace-lockfile",
		"exclude-links-from-lockfile", "save-exact", "save-prefix", "fund", "audit", "node-linker", "*hoist",
		"*hoist-pattern", "*workspace-packages", "workspaces-experimental", "resolution-mode", "network-timeout",
		"fetch-retries", "fetch-timeout", "*_mirror", "packages", "catalog*", "overrides", "packageExtensions",
		"*BuiltDependencies", "allowBuilds", "strictDepBuilds", "dangerouslyAllowAllBuilds", "patchedDependencies",
		"allowUnusedPatches", "ignoredOptionalDependencies", "configDependencies", "supportedArchitectures",
		"minimumReleaseAge*", "allowedDeprecatedVersions", "npmRegistryServer", "npmScopes.*.npmRegistryServer",
		"unsafeHttpWhitelist", "enableScripts", "enableGlobalCache", "enableTransparentWorkspaces",
		"compressionLevel", "checksumBehavior", "nmHoistingLimits", "nmMode",
	}
	uvKeys = []string{
		"index.name", "index.url", "index.explicit", "index.default", "index.format", "*index-url", "index-strategy",
		"find-links", "no-index", "allow-insecure-host", "native-tls", "sources", "no-sources", "workspace",
		"package", "managed", "*-dependencies", "*-groups", "*environments", "conflicts", "resolution", "prerelease",
		"fork-strategy", "exclude-newer*", "no-build*", "no-binary*", "only-binary", "dependency-metadata",
		"build-backend", "torch-backend",
	}
	uvFileKeys    = slices.Concat(uvKeys, keysBelow("pip", uvKeys))
	pyprojectKeys = slices.Concat(keysBelow("tool.uv", uvFileKeys), []string{
		"project", "build-system", "dependency-groups", "tool.poetry", "tool.setuptools*", "tool.flit",
		"tool.hatch.build", "tool.hatch.version", "tool.hatch.metadata", "tool.pdm.build", "tool.pdm.version",
		"tool.pdm.dev-dependencies", "tool.pdm.resolution", "tool.pdm.distribution", "tool.pdm.source.name",
		"tool.pdm.source.url", "tool.pdm.source.type", "tool.pdm.source.verify_ssl", "tool.pdm.source.*_packages",
	})
	pipfileKeys      = []string{"source.name", "source.url", "source.verify_ssl", "*packages", "requires", "pipenv"}
	cargoPackageKeys = []string{
		"name", "version", "edition", "rust-version", "resolver", "workspace", "build", "links", "default-run",
		"auto*", "authors", "description", "documentation", "homepage", "repository", "readme", "license*",
		"keywords", "categories", "publish", "include", "exclude",
	}
	cargoKeys = slices.Concat(keysBelow("package", cargoPackageKeys), []string{
		"cargo-features", "*dependencies", "target", "features", "lib", "bin", "example", "test", "bench", "patch",
		"replace", "profile", "lints", "workspace.*members", "workspace.exclude", "workspace.resolver",
		"workspace.package", "workspace.dependencies", "workspace.lints",
	})
	cargoSettingKeys = []string{
		"registries.*.index", "registries.*.protocol", "registry.default", "source", "patch", "resolver", "net.retry",
		"net.git-fetch-with-cli", "http.timeout", "http.multiplexing",
	}
	// mavenOptions are whole arguments, of Maven and of its JVM.
	mavenOptions = []string{
		"-P*", "--activate-profiles=*", "-pl=*", "--projects=*", "-am", "--also-make", "-T*", "--threads=*",
		"-Drevision=*", "-Dsha1=*", "-Dchangelist=*", "-Dchangelist.format=*", "-D*.version=*", "-Dmaven.compiler.*",
		"-Dskip*", "-D*.skip", "-D*.skip=*", "-Dfile.encoding=*", "-Djava.awt.headless=*", "-Xms*", "-Xmx*", "-Xss*",
		"-XX:+*", "-XX:-*", "-XX:Max*", "--add-exports=*", "--add-opens=*", "--add-modules=*",
		"--enable-native-access=*", "--enable-preview",
	}
)

func keysBelow(table string, keys []string) (below []string) {
	for _, key := range keys {
		below = append(below, table+"."+key)
	}
	return below
}
