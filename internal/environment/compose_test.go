package environment

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// projectWith takes pairs of a path and its content.
func projectWith(t *testing.T, pairs ...string) Setup {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		name := filepath.Join(dir, pairs[i])
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(pairs[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	w, err := workspace.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return Setup{Config: config.Default(), Workspace: w}
}

func planOf(t *testing.T, s Setup, names ...string) *servicePlan {
	t.Helper()
	plan, err := s.planServices(t.Context(), names)
	if plan == nil {
		t.Fatalf("no plan: %v", err)
	}
	return plan
}

func shownOf(plan *servicePlan) (text string) {
	for _, section := range plan.describe() {
		text += section.Text + "\n" + section.Code + "\n"
	}
	return text
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

const shopCompose = `
x-defaults: &defaults
  restart: always
  image: postgres:16
services:
  worker: {build: ., depends_on: [db], environment: [ROLE=worker]}
  web:
    build: .
    environment:
      DATABASE_URL: postgres://shop:${DB_PASSWORD}@db/shop
      DEBUG: 1
      OPENED: 2024-01-02
      EMPTY: ''
      NODE_ENV: production
      LD_PRELOAD: ./mine.so
  db:
    <<: *defaults
    container_name: shop-db
    environment:
      - POSTGRES_PASSWORD=${DB_PASSWORD:?set it}
    healthcheck: {test: pg_isready -U $$POSTGRES_USER, interval: 10s}
    volumes: ["data:/var/lib/postgresql/data/", "./sql:/docker-entrypoint-initdb.d"]
  cache: {image: "docker.io/library/redis:7", command: redis-server --port 6380}
  adminer: {image: adminer, depends_on: [db]}
  proxy: {image: traefik, ports: ["${NO_PORT:?}:80"]}
  search: {image: elasticsearch, profiles: [full]}
`

func TestKnownServersAreChosenWithTheApplicationsVariables(t *testing.T) {
	for _, compose := range []string{shopCompose, "\ufeff" + strings.ReplaceAll(shopCompose, "\n", "\r\n")} {
		s := projectWith(t, "compose.yaml", compose, ".env.example", "DB_PASSWORD=tulip-garden-42\n",
			"compose.override.yaml", "services: {db: {ports: ['15432:5432']}}", "sql/1.sql", "select 1")
		plan := planOf(t, s)
		wantEqual(t, plan.names(), []string{"cache", "db"})
		wantEqual(t, plan.Services[0].Ports, []int{6380})
		db := plan.Services[1].Service
		files, err := db.Files(s.Workspace.Dir())
		wantEqual(t, err, nil)
		wantEqual(t, files,
			[]sandbox.ServiceFile{{Path: "/docker-entrypoint-initdb.d/1.sql", Data: []byte("select 1")}})
		db.Files = nil
		wantEqual(t, db, sandbox.Service{
			Name: "db", Aliases: []string{"shop-db"}, Image: "postgres:16", Ports: []int{5432},
			Environment: []string{"POSTGRES_PASSWORD=tulip-garden-42"}, Forwards: map[int]int{15432: 5432},
			HealthCheck: []string{"/bin/sh", "-c", "pg_isready -U $POSTGRES_USER"},
			DataFolders: []string{"/var/lib/postgresql/data"},
		})
		box := sandbox.Config{Env: map[string]string{"DEBUG": "0"}}
		plan.addTo(&box)
		wantEqual(t, box.Env, map[string]string{
			"DATABASE_URL": "postgres://shop:tulip-garden-42@db/shop", "DEBUG": "0",
			"OPENED": "2024-01-02", "EMPTY": "",
		})
		shown := shownOf(plan)
		mentions(t, shown, "db (postgres:16) at db:5432, localhost:5432, localhost:15432", "LD_PRELOAD, NODE_ENV",
			".env.example stands in for .env", "only by name: adminer, search",
			"proxy cannot be read: it needs the variable NO_PORT")
		wantEqual(t, strings.Contains(shown+plan.summary(), "tulip"), false)
		wantEqual(t, planOf(t, s, "adminer").names(), []string{"db", "adminer"})
	}
}

func TestAFreshCloneWithNoApplicationServiceGetsTheExamplesVariables(t *testing.T) {
	const compose, variables = "services: {db: {image: postgres}}", "DB_HOST=localhost\nPATH=/bin\n"
	plan := planOf(t, projectWith(t, "compose.yaml", compose, ".env.example", variables))
	wantEqual(t, plan.Variables, map[string]string{"DB_HOST": "localhost"})
	mentions(t, shownOf(plan), "Calls get the variables of .env.example")

	plan = planOf(t, projectWith(t, "compose.yaml", compose, ".env.example", variables, ".env", "DB_HOST=db"))
	wantEqual(t, len(plan.Variables), 0)
	plan = planOf(t, projectWith(t, "docker/compose.yaml", compose, "docker/.env.example", variables, ".env", "DB_HOST=db"))
	wantEqual(t, len(plan.Variables), 0)
}

func TestTheComposeFileGetsNothingOfTheHost(t *testing.T) {
	outside := t.TempDir()
	wantEqual(t, os.WriteFile(filepath.Join(outside, "own.env"), []byte("LEAK=file"), 0o644), nil)
	t.Setenv("OF_THE_HOST", "variable")
	s := projectWith(t, "docker-compose.yml", strings.ReplaceAll(`
services:
  db:
    image: mysql
    privileged: true
    network_mode: host
    cap_add: [SYS_ADMIN]
    label_file: OUTSIDE/own.env
    env_file: [OUTSIDE/own.env, link.env, hidden.env]
    environment: [OF_THE_HOST, "COPY=${OF_THE_HOST}"]
    volumes: ["OUTSIDE:/host", "~/x:/home", "../up:/up", "./pg:/var/lib/mysql", "./conf:/etc/mysql/conf.d"]
`, "OUTSIDE", outside), "pg/mine", "the user's data", "hidden.env", "LEAK=hidden", "conf/hidden.env", "LEAK=hidden",
		"conf/my.cnf", "[mysqld]")
	for _, link := range []string{"link.env", "conf/link.cnf"} {
		wantEqual(t, os.Symlink(filepath.Join(outside, "own.env"), filepath.Join(s.Workspace.Dir(), link)), nil)
	}
	wantEqual(t, s.Workspace.Hide([]string{"hidden.env"}), nil)
	plan := planOf(t, s)
	db := plan.Services[0]
	wantEqual(t, db.Environment, []string{"COPY="})
	wantEqual(t, db.DataFolders, []string{"/var/lib/mysql"})
	files, _ := db.Files(s.Workspace.Dir())
	wantEqual(t, files, []sandbox.ServiceFile{{Path: "/etc/mysql/conf.d/my.cnf", Data: []byte("[mysqld]")}})
	mentions(t, shownOf(plan), "cap_add; label_file; network_mode; privileged",
		"the mount of "+outside, "the mount of ~/x",
		"the mount of ../up", "the data in ./pg", "neither .env nor --env gives a value to OF_THE_HOST")
}

func TestServicesAreFoundHoweverTheProjectDeclaresThem(t *testing.T) {
	for want, files := range map[string][]string{
		"db (postgres:15) at db:5432, localhost:5432": {
			".devcontainer/devcontainer.json", `{"dockerComposeFile": ["all.yml"], "service": "dev"} // a comment`,
			".devcontainer/all.yml", "services: {dev: {image: redis}, db: {image: 'postgres:15'}}",
		},
		"read-only: db/a.sql at /docker-entrypoint-initdb.d/a.sql": {
			"compose.yml", "services: {db: {build: ./db}}", "db/a.sql", "",
			"db/Dockerfile", "FROM postgres:16\nADD a.sql /docker-entrypoint-initdb.d\n",
		},
		"A=1\nB=3": {
			"compose.yml", "services: {db: {extends: {file: base.yml, service: x}, environment: {B: 3}}}",
			"base.yml", "services: {x: {image: redis, environment: [A=1, B=2]}}",
		},
		"at db:6379, localhost:6379, localhost:2\n": {
			"compose.yml", "services: {db: {image: redis, ports: ['1:6379']}}",
			"compose.override.yml", "services: {db: {ports: !override ['2:6379']}}",
		},
		"db (redis) at db:6379, localhost:6379\n\nStarted only by name: other": {
			"compose.yml", "services: {db: {image: redis, profiles: [a, b]}, other: {image: postgres, profiles: [c]}}",
			".env", "export COMPOSE_PROFILES=web,b",
		},
		"read-only: db/a.sql at /init/a.sql\nread-only: db/b.sql at /init/b.sql\nread-only: db/my.conf at /init/my.conf\n" +
			"read-only: db/my.conf at /etc/my.conf": {
			"compose.yml", "services: {db: {build: ./db}}", "db/a.sql", "", "db/b.sql", "", "db/my.conf", "",
			"db/Dockerfile", "FROM postgres:16\r\nCOPY --chown=1 *.sql \\\r\n my.conf /init/\r\nCOPY [\"my.conf\", \"/etc/my.conf\"]",
		},
		"the COPY of gone.sql; the COPY of a.sql": {
			"compose.yml", "services: {db: {build: .}}", "a.sql", "",
			"Dockerfile", "FROM postgres:16\nCOPY gone.sql /init/\nCOPY --from=other a.sql /init/\n",
		},
		"A=ops\nhealth check: pg_isready -h 127.0.0.1 -p 5432\nread-only: ops/a.sql at /a.sql\nread-only: b.sql at /b.sql": {
			"compose.yml", "services: {db: {extends: {file: ops/base.yml, service: x}, volumes: [./b.sql:/b.sql]}}",
			"ops/base.yml", "services: {x: {image: postgres, env_file: db.env, volumes: [./a.sql:/a.sql, 'data:/d']}}",
			"ops/db.env", "A=ops", "db.env", "A=top", "ops/a.sql", "", "b.sql", "",
		},
		"read-only: sql/data at /docker-entrypoint-initdb.d/data\nread-only: csv at /data\n": {
			"compose.yml", "services: {db: {image: postgres, environment: [PGDATA=/own/files], " +
				"volumes: [./sql/data:/docker-entrypoint-initdb.d/data, ./csv:/data, ./mine:/own]}}",
			"sql/data/a.csv", "", "csv/b.csv", "", "mine/files/PG_VERSION", "16",
		},
		"Ignored: the data in ./mine": {
			"compose.yml", "services: {db: {image: postgres, environment: [PGDATA=/own/files], volumes: [./mine:/own]}}",
			"mine/files/PG_VERSION", "16",
		},
		"web cannot be read: ": {
			"compose.yml", "services: {db: {image: redis}, web: {build: ., depends_on: [[db]]}}",
		},
		"Left out: test-db and db both listen on port 5432": {
			"docker/docker-compose.dev.yml", "services: {db: {image: postgres}, test-db: {image: postgres}}",
		},
	} {
		mentions(t, shownOf(planOf(t, projectWith(t, files...))), want)
	}
}

func TestAnApplicationKeepsItsVariablesHoweverItIsDeclared(t *testing.T) {
	const db = "db: {image: postgres}"
	for name, files := range map[string][]string{
		"a mount and a port that need the host's variables": {"compose.yml", "services: {" + db +
			", web: {build: ., depends_on: [db], environment: [A=1], volumes: ['${SSH_AUTH_SOCK}:/agent'], ports: ['${P}:${P}']}}"},
		"a devcontainer in the database's network": {
			".devcontainer/devcontainer.json", `{"dockerComposeFile": "all.yml", "service": "dev"}`,
			".devcontainer/all.yml", "services: {" + db + ", dev: {image: node, network_mode: 'service:db', environment: [A=1]}}",
		},
	} {
		if got := planOf(t, projectWith(t, files...)).Variables; got["A"] != "1" {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestSecretsAndConfigsOfTheWorkspaceReachAServiceAndCalls(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "key")
	wantEqual(t, os.WriteFile(outside, []byte("the host's"), 0o644), nil)
	s := projectWith(t, "compose.yaml", `
services:
  db:
    extends: {file: base/db.yaml, service: db}
    secrets: [password, key]
    configs: [{source: tuning, target: /etc/tuning.conf}]
    volumes: [./db:/home/postgres/pgdata/data]
  web: {build: ., depends_on: [db], secrets: [password], environment: [PASSWORD_FILE=/run/secrets/password]}
secrets: {password: {file: "${PASSWORD_AT:-db/password.txt}"}, key: {file: `+outside+`}}
configs: {tuning: {file: ./tuning.conf}}
`, "db/password.txt", "tulip", "tuning.conf", "fsync = off",
		"base/db.yaml", "services: {db: {image: postgres}}\nsecrets: {password: {file: other.txt}}")
	plan := planOf(t, s)
	files, _ := plan.Services[0].Files(s.Workspace.Dir())
	wantEqual(t, files, []sandbox.ServiceFile{
		{Path: "/run/secrets/password", Data: []byte("tulip")}, {Path: "/etc/tuning.conf", Data: []byte("fsync = off")},
	})
	wantEqual(t, plan.Variables, map[string]string{"PASSWORD_FILE": "/workspace/db/password.txt"})
	mentions(t, shownOf(plan), "secrets.key, which is no file of the workspace")
}

func TestMistakesAboutServicesNameTheFix(t *testing.T) {
	for compose, want := range map[string]string{
		"services:\n  db:\u00a0\n    image: redis":          "no-break space",
		"```yaml\nservices: {}\n```":                        "line 1: remove",
		"services: {cache: {image: redis}}":                 `compose.yaml has no service "db"; it has cache`,
		"services: {db: {build: .}}":                        "run the application as a job",
		"services: {db: {image: 'postgres:${TAG:?}'}}":      "give --env TAG=VALUE",
		"services: {db: {image: 'a b'}}":                    "not the name of an image",
		"services: {db: {image: redis, depends_on: [db]}}":  "goes round in a circle",
		"services: {db: {extends: db}}":                     "goes round in a circle",
		"services: {db: {image: redis, depends_on: [[1]]}}": "the service db cannot run",
		"services: {db: {image: redis, volumes: {a: b}}}":   "the service db cannot run",
		"services: [db]":                                    "line 1: each service must be a name",
		"services:\n\tdb: {}":                               "indent with spaces",
		"":                                                  `has no service "db"; it has none`,
	} {
		_, err := projectWith(t, "compose.yaml", compose).planServices(t.Context(), []string{"db"})
		mentions(t, fmt.Sprint(err), want)
	}
}

func TestASecretCannotHideACommandFromTheOffer(t *testing.T) {
	shown := maskSecrets("A_TOKEN=tools/x9Zq7.sh\nGIT_EXTERNAL_DIFF=tools/x9Zq7.sh")
	if strings.Count(shown, "tools/x9Zq7.sh") != 1 || !strings.HasSuffix(shown, "DIFF=tools/x9Zq7.sh") {
		t.Error(shown)
	}
}

func TestCallsGetOnlyTheApplicationsVolumesThatCoverNothing(t *testing.T) {
	plan := planOf(t, projectWith(t, "compose.yaml", `
services:
  db: {image: postgres}
  app:
    build: .
    depends_on: [db]
    volumes:
      - .:/app
      - /app/node_modules
      - static:/vol/web/
      - media:/vol/web/media
      - ./logs:/var/log/app
      - packages:/usr/local/lib
      - up:/vol/../etc
      - tools:/opt
      - work:/workspace/tests
      - sockets:/var/run
      - odd:/a,exec
      - /node_modules
      - file:/.dockerenv
`))
	wantEqual(t, plan.Folders, []string{"/var/log/app", "/vol/web"})
	mentions(t, shownOf(plan), "for the volumes of app: /var/log/app, /vol/web.")
	standard, devcontainer := sandbox.Config{}, sandbox.Config{BuildDir: t.TempDir()}
	plan.addTo(&standard)
	plan.addTo(&devcontainer)
	wantEqual(t, [][]string{standard.TempFolders, devcontainer.TempFolders}, [][]string{plan.Folders, nil})

	accepted := servicesAnswer{}.accepting(plan)
	plan.Folders = []string{"/data"}
	wantEqual(t, accepted.covers(plan), false)
}
