package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
)

const (
	// firstEphemeral starts the ports that the kernel hands out, as to the servers of tests. Those are not offered.
	firstEphemeral = 32768
	offersPerJob   = 3
	publishWarning = "Its pages run in your browser, outside the sandbox, and can use your network. Any program on this machine can reach it."
)

// ports are those of the sandbox that the host can reach. They outlast jobs, and restarts of the sandbox.
type ports struct {
	*core
	box *box

	mu        sync.Mutex
	published map[int]*environment.PublishedPort
	// offers has the ports that were asked about, and declined or not yet answered.
	offers map[int]portOffer
	// offered counts the questions for each job.
	offered map[string]int
	closed  bool
}

type portOffer struct {
	// job is empty once the user has declined.
	job      string
	withdraw context.CancelFunc
}

func newPorts(c *core, b *box) *ports {
	return &ports{core: c, box: b, published: map[int]*environment.PublishedPort{}, offers: map[int]portOffer{}, offered: map[string]int{}}
}

func (s *ports) open(m environment.PortMapping) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	port := s.published[m.Port]
	switch {
	case s.closed:
		return context.Canceled
	case port != nil && m.Host != 0 && m.Host != port.Host:
		return fmt.Errorf("port %d is at %s already; /publish off %[1]d ends that", m.Port, port.URL())
	case port == nil:
		var err error
		port, err = environment.PublishPort(m, func(ctx context.Context) (io.ReadWriteCloser, error) { return s.box.Dial(ctx, m.Port) },
			func(err error) { s.tell(conversation.Warning, "Something on this machine tried to reach %v.", err) })
		if err != nil {
			return err
		}
	}
	if offer, ok := s.offers[m.Port]; ok {
		offer.withdraw()
	}
	s.published[m.Port] = port
	s.user.Show(conversation.Published{Port: m.Port, URL: port.URL()})
	if port.Moved != nil {
		s.tell(conversation.Warning, "The sandbox's port %d is at %s, since %v.", m.Port, port.URL(), port.Moved)
	} else {
		s.tell(conversation.Info, "The sandbox's port %d is at %s", m.Port, port.URL())
	}
	return nil
}

// command is /publish.
func (s *ports) command(_ context.Context, args string) error {
	words := strings.Fields(args)
	off := len(words) > 0 && words[0] == "off"
	if off {
		words = words[1:]
	}
	var mappings []environment.PortMapping
	for _, word := range words {
		m, err := environment.ParsePortMapping(word)
		if err != nil {
			return err
		}
		mappings = append(mappings, m)
	}
	if len(mappings) == 0 {
		s.mu.Lock()
		for _, port := range slices.Sorted(maps.Keys(s.published)) {
			mappings = append(mappings, environment.PortMapping{Port: port})
		}
		s.mu.Unlock()
	}
	if len(mappings) == 0 {
		s.tell(conversation.Info, "No port is published. /publish PORT carries one from the sandbox to this machine's loopback. %s", publishWarning)
	}
	var faults error
	for _, m := range mappings {
		if off {
			faults = errors.Join(faults, s.shut(m.Port))
		} else {
			faults = errors.Join(faults, s.open(m))
		}
	}
	return faults
}

func (s *ports) shut(number int) error {
	s.mu.Lock()
	port := s.published[number]
	delete(s.published, number)
	s.mu.Unlock()
	if port == nil {
		return fmt.Errorf("port %d is not published; /publish lists those that are", number)
	}
	port.Close()
	s.user.Show(conversation.Published{Port: number})
	s.tell(conversation.Info, "Port %d is no longer published.", number)
	return nil
}

// follow offers each port on which a job has started to listen, and withdraws the offer when it stops. It does not block.
func (s *ports) follow(status conversation.JobStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for port, offer := range s.offers {
		if offer.job == status.ID && (status.Ended || !slices.Contains(status.Ports, port)) {
			offer.withdraw()
			delete(s.offers, port)
		}
	}
	for _, port := range status.Ports {
		_, asked := s.offers[port]
		if !s.Interactive || s.life.Err() != nil || status.Ended || asked || s.published[port] != nil || port >= firstEphemeral || s.offered[status.ID] == offersPerJob {
			continue
		}
		ctx, withdraw := context.WithCancel(s.life)
		s.offers[port] = portOffer{status.ID, withdraw}
		s.offered[status.ID]++
		s.spawn(func(context.Context) {
			defer withdraw()
			s.report(ctx, s.offer(ctx, status, port))
		})
	}
}

// offer is not answered with y, which may be meant for a card.
func (s *ports) offer(ctx context.Context, status conversation.JobStatus, port int) error {
	answer, err := s.user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Job %d listens on port %d. Publish it?", status.Number, port),
		Body:    []conversation.Section{{Text: "You can then open it on localhost. The sandbox gets no network by that.\n\n" + publishWarning}},
		Choices: []conversation.Choice{{Key: 'p', Label: "publish"}, {Key: 'n', Label: "not now"}},
	})
	if err != nil {
		return err
	}
	if answer == 0 {
		return s.open(environment.PortMapping{Port: port})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offers[port] = portOffer{withdraw: func() {}}
	return nil
}

func (s *ports) close() {
	s.mu.Lock()
	published := s.published
	s.published, s.closed = nil, true
	s.mu.Unlock()
	for _, port := range published {
		port.Close()
	}
}
