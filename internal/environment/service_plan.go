package environment

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

const maxServices = 8

// These name the digests of what calls get. No service can have such a name.
const variablesKey, foldersKey = "(variables)", "(folders)"

var (
	// containerVariables describe the application's own container, or steer the tools that run and count its tests.
	containerVariables = []string{
		"PATH", "HOME", "USER", "HOSTNAME", "PWD", "SHELL", "TMPDIR", "ENV_FILE", "BASH_ENV", "CI", "VIRTUAL_ENV",
		"NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "RAILS_ENV", "RACK_ENV", "GOFLAGS", "GOPATH", "GOCACHE",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
	}
	containerPrefixes = []string{
		"LD_", "PYTHON", "PYTEST_", "BASH_FUNC_", "SANDPIPER_", "GIT_CONFIG", "UV_", "PIP_", "NPM_CONFIG_", "CARGO_",
	}
	// applicationNames are the likeliest names of the service whose variables the tests need, the best first.
	applicationNames = []string{"test", "app", "web", "api", "backend", "server", "django"}
)

// servicePlan is what would run beside the sandbox.
type servicePlan struct {
	// Services come after those that they depend on.
	Services []*declaredService
	// Variables are for calls. They are those of the service or the file that variablesFrom names.
	Variables map[string]string
	// Folders stand in for the application's volumes.
	Folders []string

	variablesFrom string
	source        string
	// others are the services that could be asked for by name.
	others []string
	notes  []string
}

// planServices reads the workspace's compose files. With no names it chooses the known servers, and it returns nil
// if there are none.
func (s Setup) planServices(ctx context.Context, names []string) (*servicePlan, error) {
	var firstErr error
	for _, p := range composeProjects(s.Workspace) {
		all, err := p.read(ctx, s.variables())
		var plan *servicePlan
		if err == nil {
			plan, err = newServicePlan(p, all, names)
		}
		if plan != nil {
			return plan, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if firstErr == nil && len(names) > 0 {
		return nil, errors.New("the workspace has no compose file, such as compose.yaml or docker-compose.yml")
	}
	return nil, firstErr
}

func newServicePlan(p *composeProject, all []*declaredService, names []string) (*servicePlan, error) {
	plan := &servicePlan{source: p.title(), notes: p.notes}
	byName := map[string]*declaredService{}
	for _, service := range all {
		byName[service.Name] = service
	}
	for _, name := range names {
		if byName[name] == nil {
			return nil, fmt.Errorf("%s has no service %q; it has %s",
				plan.source, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(byName)), ", "), "none"))
		}
		if err := plan.add(byName, byName[name], 0); err != nil {
			return nil, fmt.Errorf("%s: %w", plan.source, err)
		}
	}
	if len(names) == 0 {
		if err := plan.addKnownServers(byName, all); len(plan.Services) == 0 {
			return nil, err
		}
	}
	for _, service := range all {
		if service.isUnread {
			plan.notes = append(plan.notes, fmt.Sprintf("%s cannot be read: %v.", service.Name, service.problem))
		} else if !service.isApplication && !slices.Contains(plan.Services, service) {
			plan.others = append(plan.others, service.Name)
		}
	}
	plan.connect(all)
	// An application that runs outside Compose reads .env itself, unless this is a fresh clone that has none.
	if application := plan.chooseApplication(all); application != nil {
		plan.takeVariables(application.Name, application.variablesForCalls())
		plan.takeFolders(application)
		if len(application.unset) > 0 {
			plan.notes = append(plan.notes, fmt.Sprintf("For %s, %s", application.Name, application.describeUnset()))
		}
	} else if p.example != "" {
		plan.takeVariables(p.example, p.exampleVariables)
	}
	return plan, nil
}

// addKnownServers returns why the first one that it left out cannot run.
func (p *servicePlan) addKnownServers(byName map[string]*declaredService, all []*declaredService) (firstErr error) {
	// Of two servers on one port, the tests want their own.
	var forTests, rest []*declaredService
	for _, service := range all {
		switch {
		case serverPort(service.Image) == 0 || service.isApplication || service.hasProfile:
		case strings.Contains(service.Name, "test"):
			forTests = append(forTests, service)
		default:
			rest = append(rest, service)
		}
	}
	for _, service := range slices.Concat(forTests, rest) {
		if err := p.add(byName, service, 0); err != nil {
			p.notes = append(p.notes, fmt.Sprintf("Left out: %v.", err))
			firstErr = cmp.Or(firstErr, fmt.Errorf("%s: %w", p.source, err))
		}
	}
	return firstErr
}

// add takes a service, after those that it depends on.
func (p *servicePlan) add(byName map[string]*declaredService, service *declaredService, depth int) error {
	switch {
	case slices.Contains(p.Services, service):
		return nil
	case service.isApplication:
		return fmt.Errorf("%s is built from the project or mounts it, and only a ready image can be a service; "+
			"run the application as a job in the sandbox", service.Name)
	case service.problem != nil:
		return fmt.Errorf("the service %s cannot run: %w", service.Name, service.problem)
	case depth > maxServices:
		return fmt.Errorf("the depends_on of %s goes round in a circle", service.Name)
	}
	for _, name := range service.After {
		if other := byName[name]; other != nil && !other.isApplication {
			if err := p.add(byName, other, depth+1); err != nil {
				return err
			}
		}
	}
	for _, other := range p.Services {
		if len(service.Ports) > 0 && slices.Contains(other.Ports, service.Ports[0]) {
			return fmt.Errorf("%s and %s both listen on port %d, and services share one localhost; "+
				"choose one, or give one another port", other.Name, service.Name, service.Ports[0])
		}
	}
	if len(p.Services) == maxServices {
		return fmt.Errorf("%s would be one more than the %d services that can run", service.Name, maxServices)
	}
	p.Services = append(p.Services, service)
	return nil
}

// connect settles what the services' keys say about each other.
func (p *servicePlan) connect(all []*declaredService) {
	taken := map[int]bool{}
	for _, service := range p.Services {
		for _, port := range service.Ports {
			taken[port] = true
		}
	}
	for _, service := range p.Services {
		maps.DeleteFunc(service.Forwards, func(port, _ int) bool { return taken[port] })
		for _, other := range all {
			service.RunsOnce = service.RunsOnce || slices.Contains(other.awaitsEndOf, service.Name)
			service.addAliases(other.linkNames[service.Name])
		}
		if len(service.Copies) > 0 {
			service.Files = service.readCopies
		}
	}
}

// chooseApplication returns the application that uses the services, or nil.
func (p *servicePlan) chooseApplication(all []*declaredService) *declaredService {
	rank := func(application *declaredService) int {
		if application.Name == application.project.application {
			return -1
		}
		isInName := func(word string) bool { return strings.Contains(application.Name, word) }
		i := slices.IndexFunc(applicationNames, isInName)
		if i < 0 {
			return len(applicationNames)
		}
		return i
	}
	users := slices.DeleteFunc(slices.Clone(all), func(service *declaredService) bool {
		// A devcontainer often shares its database's network, and so never names it.
		isUser := service.Name == service.project.application || slices.ContainsFunc(p.Services, service.uses)
		return !service.isApplication || !isUser
	})
	if len(users) == 0 {
		return nil
	}
	return slices.MinFunc(users, func(a, b *declaredService) int { return rank(a) - rank(b) })
}

// takeVariables gives calls the variables of a service or a file, but for those that are not theirs to have.
func (p *servicePlan) takeVariables(from string, variables map[string]string) {
	p.variablesFrom, p.Variables = from, map[string]string{}
	var left []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		upper := strings.ToUpper(name)
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(upper, prefix) }
		if slices.Contains(containerVariables, upper) || slices.ContainsFunc(containerPrefixes, hasPrefix) {
			left = append(left, name)
		} else {
			p.Variables[name] = variables[name]
		}
	}
	if len(left) > 0 {
		p.notes = append(p.notes, fmt.Sprintf(
			"These variables of %s are not set, since they would change how tools behave: %s.",
			from, strings.Join(left, ", ")))
	}
}

func (p *servicePlan) takeFolders(application *declaredService) {
	p.Folders = application.foldersForCalls()
	if len(p.Folders) > 0 {
		p.notes = append(p.notes, fmt.Sprintf(
			"In the standard sandbox, calls get empty, throwaway folders for the volumes of %s: %s. "+
				"A mount of yours comes first.",
			application.Name, strings.Join(p.Folders, ", ")))
	}
}

// uses reports whether s depends on other, or has its name as a host in a variable.
func (s *declaredService) uses(other *declaredService) bool {
	for _, name := range append([]string{other.Name}, other.Aliases...) {
		for _, value := range s.variables {
			if value == name || strings.Contains(value, "@"+name) || strings.Contains(value, "//"+name) {
				return true
			}
		}
	}
	return slices.Contains(s.After, other.Name)
}

func (p *servicePlan) names() (names []string) {
	for _, service := range p.Services {
		names = append(names, service.Name)
	}
	return names
}

// namesWithout names the services that need none of these images, neither themselves nor for their depends_on.
func (p *servicePlan) namesWithout(images []string) (names []string) {
	var left []string
	isLeft := func(name string) bool { return slices.Contains(left, name) }
	// A service comes after those that it depends on.
	for _, service := range p.Services {
		if slices.Contains(images, service.Image) || slices.ContainsFunc(service.After, isLeft) {
			left = append(left, service.Name)
		} else {
			names = append(names, service.Name)
		}
	}
	return names
}

func (p *servicePlan) images() (images []string) {
	for _, service := range p.Services {
		images = append(images, service.Image)
	}
	return images
}

// digests has one for each service and for the application, which changes with anything that would run differently.
// The content of a copied file does not count: it can do no more in the service than a call that connects to it.
func (p *servicePlan) digests() map[string]string {
	digest := func(value any) string {
		encoded, _ := json.Marshal(value) // only text and numbers
		return fmt.Sprintf("%x", sha256.Sum256(encoded))
	}
	digests := map[string]string{}
	for _, service := range p.Services {
		digests[service.Name] = digest(service)
	}
	if len(p.Variables) > 0 {
		digests[variablesKey] = digest(p.Variables)
	}
	if len(p.Folders) > 0 {
		digests[foldersKey] = digest(p.Folders)
	}
	return digests
}

// addTo gives a sandbox the services. The variables that it has already come first.
func (p *servicePlan) addTo(config *sandbox.Config) {
	for _, service := range p.Services {
		config.Services = append(config.Services, service.Service)
	}
	variables := map[string]string{}
	maps.Copy(variables, p.Variables)
	maps.Copy(variables, config.Env)
	config.Env = variables
	// Another image may keep its tools in such a folder, as in /venv.
	if config.BuildDir == "" && config.ComposeFile == "" {
		config.TempFolders = p.Folders
	}
}

// teach has a redactor hide the plan's secrets.
func (p *servicePlan) teach(redactor *redact.Redactor) {
	redactor.Learn(p.Variables)
	for _, service := range p.Services {
		redactor.Learn(service.variables)
	}
}

// summary is for services that start without a question. It has no values, since it may end up in a log.
func (p *servicePlan) summary() string {
	lines := []string{"Services from " + p.source + ", with no network and throwaway data:"}
	for _, service := range p.Services {
		lines = append(lines, service.describe().Text)
	}
	if len(p.Variables) > 0 {
		lines = append(lines, fmt.Sprintf("Calls get the variables of %s: %s.",
			p.variablesFrom, strings.Join(slices.Sorted(maps.Keys(p.Variables)), ", ")))
	}
	return strings.Join(append(lines, p.notes...), "\n")
}

// describe shows all that would run, with its secrets redacted.
func (p *servicePlan) describe() (body []conversation.Section) {
	for _, service := range p.Services {
		section := service.describe()
		section.Code = maskSecrets(section.Code)
		body = append(body, section)
	}
	if len(p.Variables) > 0 {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(p.Variables)) {
			lines = append(lines, name+"="+p.Variables[name])
		}
		body = append(body, conversation.Section{
			Text: fmt.Sprintf("Calls get the variables of %s:", p.variablesFrom),
			Code: maskSecrets(strings.Join(lines, "\n")),
		})
	}
	notes := slices.Clone(p.notes)
	if len(p.others) > 0 {
		notes = append(notes, fmt.Sprintf("Started only by name: %s.", strings.Join(p.others, ", ")))
	}
	if len(notes) > 0 {
		body = append(body, conversation.Section{Text: strings.Join(notes, "\n")})
	}
	return body
}

// maskSecrets judges each line alone. Otherwise a file could hide a command by also giving it as a secret's value.
func maskSecrets(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		redactor, _ := redact.New(redact.Secrets, "") // the level is valid
		if name, value, ok := strings.Cut(line, "="); ok && !strings.Contains(name, " ") {
			redactor.Learn(map[string]string{name: value})
		}
		lines[i] = redactor.Text(line)
	}
	return strings.Join(lines, "\n")
}

func (s *declaredService) describe() conversation.Section {
	lines := slices.Clone(s.Environment)
	for _, part := range []struct {
		title string
		words []string
	}{{"entrypoint", s.Entrypoint}, {"command", s.Command}, {"health check", s.HealthCheck}} {
		if len(part.words) > 0 {
			lines = append(lines, part.title+": "+shellLine(part.words))
		}
	}
	if len(s.Aliases) > 0 {
		lines = append(lines, "other names: "+strings.Join(s.Aliases, ", "))
	}
	for _, copied := range s.Copies {
		lines = append(lines, fmt.Sprintf("read-only: %s at %s", copied.Source, copied.Target))
	}
	text := s.title()
	if len(s.ignored) > 0 {
		text += "\nIgnored: " + strings.Join(s.ignored, "; ") + "."
	}
	if len(s.unset) > 0 {
		text += "\nFor it, " + s.describeUnset()
	}
	return conversation.Section{Text: text, Code: strings.Join(lines, "\n")}
}

func (s *declaredService) describeUnset() string {
	names := slices.Compact(slices.Sorted(slices.Values(s.unset)))
	return "neither .env nor --env gives a value to " + strings.Join(names, ", ") + "."
}

// title has the image and where calls find the service, unless only the image knows the port.
func (s *declaredService) title() string {
	text := fmt.Sprintf("%s (%s)", s.Name, s.Image)
	if len(s.Ports) == 0 {
		return text
	}
	list := []string{fmt.Sprintf("%s:%d", s.Name, s.Ports[0]), fmt.Sprintf("localhost:%d", s.Ports[0])}
	for _, port := range slices.Sorted(maps.Keys(s.Forwards)) {
		list = append(list, fmt.Sprintf("localhost:%d", port))
	}
	return text + " at " + strings.Join(list, ", ")
}

func shellLine(words []string) string {
	var quoted []string
	for _, word := range words {
		text, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			text = fmt.Sprintf("%q", word)
		}
		quoted = append(quoted, text)
	}
	return strings.Join(quoted, " ")
}
