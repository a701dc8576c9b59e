package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]PortMapping{
		"5173": {Port: 5173}, "8080:80": {8080, 80}, "": {}, "0": {}, "65536": {}, "-1": {}, "http": {}, "1:2:3": {}, ":80": {}, "0.0.0.0:80": {},
	} {
		if got, err := ParsePortMapping(text); got != want || (err == nil) != (want != PortMapping{}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestATakenPortMovesAndCarriesBothDirections(t *testing.T) {
	// It answers only once the client has said all.
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			said, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "you said %s", said)
			conn.Close()
		}
	}()
	var down atomic.Bool
	var warnings atomic.Int32
	port := must(PublishPort(PortMapping{Port: server.Addr().(*net.TCPAddr).Port}, func(context.Context) (io.ReadWriteCloser, error) {
		if down.Load() {
			return nil, errors.New("down")
		}
		return net.Dial("tcp", server.Addr().String())
	}, func(error) { warnings.Add(1) }))
	connect := func() *net.TCPConn { return must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port.Host))).(*net.TCPConn) }
	client := connect()
	fmt.Fprint(client, "hello")
	_ = client.CloseWrite()
	if got := string(must(io.ReadAll(client))); got != "you said hello" || port.Moved == nil {
		t.Errorf("got %q, and moved for %v", got, port.Moved)
	}
	down.Store(true)
	for range 3 {
		must(io.ReadAll(connect()))
	}
	down.Store(false)
	idle := connect()
	port.Close()
	if _, err := idle.Read(make([]byte, 1)); err == nil || warnings.Load() != 1 {
		t.Errorf("%d warnings, and an open connection gives %v", warnings.Load(), err)
	}
}

func TestAServerOnAllAddressesKeepsItsPort(t *testing.T) {
	// It is only bound, so that nothing can connect to it.
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	defer syscall.Close(socket)
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{}); err != nil {
		t.Fatal(err)
	}
	port := must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port
	if _, err := PublishPort(PortMapping{port, 80}, nil, nil); err == nil || !takenOnAllAddresses(port) || takenOnAllAddresses(0) {
		t.Errorf("publishing gives %v, and the port counts as taken: %v", err, takenOnAllAddresses(port))
	}
}
