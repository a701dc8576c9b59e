package sandboxtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"sandpiper/internal/testkit"
	"sandpiper/sandbox"
)

const standInsFolder = "internal/testkit/sandboxtest/standins"

// building keeps parallel tests from installing the same packages twice.
var building sync.Mutex

// StandIn returns the name of an image that behaves like the official "postgres" or "redis". It is built once.
func StandIn(t testing.TB, server string) string {
	t.Helper()
	hash := sha256.New()
	for _, name := range []string{"Dockerfile", server + ".sh"} {
		hash.Write(read(t, standInsFolder+"/"+name))
	}
	image := fmt.Sprintf("sandpiper-test/%s:%x", server, hash.Sum(nil)[:6])
	building.Lock()
	defer building.Unlock()
	if exec.Command("docker", "image", "inspect", image).Run() == nil {
		return image
	}
	config := Config(t)
	config.Engine = "docker"
	if err := sandbox.Build(context.Background(), config, false); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("docker", "build", "--network", "host", "--build-arg", "SANDBOX=sandpiper-sandbox",
		"--target", server, "--tag", image, testkit.SourcePath(standInsFolder))
	build.Env = append(os.Environ(), "DOCKER_BUILDKIT=0") // buildx may not be installed
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the stand-in for %s: %v\n%s", server, err, out)
	}
	return image
}

// SQLClient is Python that defines sql(query, host, port), which returns the first value of each row.
// It logs in as postgres with no password, since the sandbox has no driver.
const SQLClient = `
import socket, struct

def sql(query, host="localhost", port=5432):
    with socket.create_connection((host, port)) as server:
        hello, query = b"\0\3\0\0user\0postgres\0\0", query.encode() + b"\0"
        server.sendall(struct.pack("!i", len(hello) + 4) + hello + b"Q" + struct.pack("!i", len(query) + 4) + query)
        server.sendall(b"X\0\0\0\4")
        answers, rows = server.makefile("rb"), []
        while head := answers.read(5):
            body = answers.read(struct.unpack("!i", head[1:])[0] - 4)
            if head[:1] == b"E":
                raise RuntimeError(body)
            if head[:1] == b"D":
                rows.append(body[6 : 6 + struct.unpack("!i", body[2:6])[0]].decode())
        return rows
`
