package environment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"

	"sandpiper/internal/project"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// This file decides which of the workspace's files a service gets, and which of its folders start empty.

// Bounds on one service.
const (
	maxServiceFiles     = 2000
	maxServiceFileBytes = 128 << 20
)

const maxApplicationFolders = 8

var (
	plainPath = textutil.Pattern(`^[\w./-]{2,200}$`)
	// systemFolder matches where the sandbox has its own programs and settings, which a call must not replace.
	systemFolder = textutil.Pattern(`^/(?:bin|boot|dev|etc|lib\w*|opt|proc|root|run|sbin|sys|tmp|usr|` +
		`cache|skills|node_modules|\.[^/]*|workspace[^/]*|var/(?:lock|run))(?:/|$)|^/var$`)
)

// serviceCopy leads from a path in the workspace to one in the service.
type serviceCopy struct{ Source, Target string }

// takeServerBuild accepts a Dockerfile that adds files to a known server. Nothing is built, so none of its code runs.
func (s *declaredService) takeServerBuild(build types.BuildConfig) bool {
	folder, inside := s.project.inWorkspace(build.Context)
	text, err := project.ReadText(s.project.workspace, path.Join(folder, cmp.Or(build.Dockerfile, "Dockerfile")))
	if !inside || err != nil {
		return false
	}
	var image string
	var copies []serviceCopy
	var missing []string
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		switch instruction, words := readInstruction(line); {
		case instruction == "FROM" && len(words) > 0:
			image, copies, missing = words[0], nil, nil
		case (instruction == "COPY" || instruction == "ADD") && len(words) > 1:
			for _, source := range words[:len(words)-1] {
				found := s.findCopies(path.Join(folder, source), words[len(words)-1])
				if found == nil || strings.Contains(line, "--from") {
					missing = append(missing, "the COPY of "+source)
				} else {
					copies = append(copies, found...)
				}
			}
		}
	}
	if serverPort(image) == 0 {
		return false
	}
	s.Image, s.Copies = image, copies
	s.ignore("all of its Dockerfile but FROM and COPY")
	for _, what := range missing {
		s.ignore(what)
	}
	return true
}

// readInstruction splits a Dockerfile's line, and leaves out its options.
func readInstruction(line string) (instruction string, words []string) {
	words = slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "--") })
	if len(words) == 0 {
		return "", nil
	}
	var listed []string
	if json.Unmarshal([]byte(strings.Join(words[1:], " ")), &listed) == nil {
		return strings.ToUpper(words[0]), listed
	}
	return strings.ToUpper(words[0]), words[1:]
}

// findCopies returns what COPY makes of one source, which may be a pattern.
func (s *declaredService) findCopies(pattern, destination string) (copies []serviceCopy) {
	files := s.project.workspace.FS()
	sources, _ := fs.Glob(files, pattern) // a bad pattern matches nothing
	for _, source := range sources {
		info, err := fs.Stat(files, source)
		if err != nil {
			continue
		}
		target := path.Join("/", destination)
		if !info.IsDir() && (strings.HasSuffix(destination, "/") || strings.HasSuffix(target, ".d")) {
			target = path.Join(target, path.Base(source))
		}
		copies = append(copies, serviceCopy{source, target})
	}
	return copies
}

// takeSharedFiles copies those of its secrets and configs that are files of the workspace.
func (s *declaredService) takeSharedFiles(config types.ServiceConfig) {
	take := func(kind, folder string, wanted types.FileReferenceConfig) {
		// A mistake in the path makes it empty, which is reported below.
		file, _ := template.SubstituteWithOptions(s.project.sharedFiles[kind+"."+wanted.Source], s.project.lookup,
			template.WithoutLogging)
		source, inside := s.project.inWorkspace(file)
		if _, _, err := s.project.workspace.ReadFile(source, 0); err != nil || !inside {
			s.ignore(fmt.Sprintf("%s.%s, which is no file of the workspace", kind, wanted.Source))
			return
		}
		target := cmp.Or(wanted.Target, wanted.Source)
		if !path.IsAbs(target) {
			target = path.Join(folder, target)
		}
		s.Copies = append(s.Copies, serviceCopy{source, target})
	}
	for _, secret := range config.Secrets {
		take("secrets", "/run/secrets", types.FileReferenceConfig(secret))
	}
	for _, file := range config.Configs {
		take("configs", "/", types.FileReferenceConfig(file))
	}
}

// variablesForCalls are an application's variables. One that names a file which the service would get, such as
// DB_PASSWORD_FILE, names it in the workspace instead.
func (s *declaredService) variablesForCalls() map[string]string {
	variables := map[string]string{}
	for name, value := range s.variables {
		variables[name] = value
		for _, copied := range s.Copies {
			if copied.Target == value {
				variables[name] = path.Join("/workspace", copied.Source)
			}
		}
	}
	return variables
}

// foldersForCalls are the volumes in which an application keeps its files, such as uploads. Those inside its own code,
// such as /app/node_modules, are not: the sandbox has the code at another path.
func (s *declaredService) foldersForCalls() (folders []string) {
	for _, folder := range slices.Sorted(slices.Values(s.DataFolders)) {
		holdsIt := func(other string) bool { return strings.HasPrefix(folder+"/", other+"/") }
		isFree := plainPath().MatchString(folder) && !systemFolder().MatchString(folder) &&
			!slices.ContainsFunc(slices.Concat(s.codeFolders, folders), holdsIt)
		if isFree && len(folders) < maxApplicationFolders {
			folders = append(folders, folder)
		}
	}
	return folders
}

// takeVolumes mounts nothing. A volume becomes an empty folder, and a part of the workspace is copied.
func (s *declaredService) takeVolumes(config types.ServiceConfig) {
	for _, entry := range config.Tmpfs {
		target, _, _ := strings.Cut(entry, ":")
		s.DataFolders = append(s.DataFolders, path.Join("/", target))
	}
	for _, volume := range config.Volumes {
		target := path.Join("/", volume.Target)
		source, inside := s.project.inWorkspace(volume.Source)
		info, err := fs.Stat(s.project.workspace.FS(), source)
		isFile := inside && err == nil && info.Mode().IsRegular()
		switch {
		case target == "/":
			s.ignore("the mount at /")
		case volume.Type != types.VolumeTypeBind:
			s.DataFolders = append(s.DataFolders, target)
		case s.holdsData(target) && !isFile && path.Ext(target) == "":
			// The user's own database may lie there.
			s.DataFolders = append(s.DataFolders, target)
			s.ignore("the data in " + volume.Source)
		case inside && serverPort(s.Image) == 0 && (source == "." || s.holdsManifest(source)):
			s.isApplication, s.codeFolders = true, append(s.codeFolders, target)
		case !inside || err != nil || source == ".":
			s.ignore("the mount of " + volume.Source)
		default:
			s.Copies = append(s.Copies, serviceCopy{source, target})
		}
	}
}

func (s *declaredService) holdsData(folder string) bool {
	for _, top := range []string{"/var/lib/", "/var/log/", "/var/opt/", "/var/run/", "/run/", "/bitnami/"} {
		if strings.HasPrefix(folder+"/", top) {
			return true
		}
	}
	// Only a setting moves these servers' data, and their first SQL often reads a folder such as /data.
	if port := serverPort(s.Image); port == serverPorts["postgres"] || port == serverPorts["mysql"] {
		settings := strings.Join(slices.Concat(s.Command, s.Environment), " ")
		return strings.Contains(folder+"/", "pgdata/") || slices.ContainsFunc(
			[]string{"PGDATA=", "--datadir=", "--datadir ", "-D "},
			func(setting string) bool { return strings.Contains(settings, setting+folder) })
	}
	return strings.HasPrefix(folder, "/data/") || strings.HasSuffix(folder, "data")
}

func (s *declaredService) holdsManifest(folder string) bool {
	entries, _ := fs.ReadDir(s.project.workspace.FS(), folder)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return project.IsManifest(entry.Name()) })
}

// readCopies reads the service's files from dir, which is the workspace or a copy of it. Hidden files stay out.
func (s *declaredService) readCopies(dir string) (files []sandbox.ServiceFile, err error) {
	folder, err := s.project.workspace.OpenStandIn(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	room := int64(maxServiceFileBytes)
	for _, copied := range s.Copies {
		err := fs.WalkDir(folder.FS(), copied.Source, func(name string, entry fs.DirEntry, err error) error {
			// What is gone, hidden or no regular file is left out.
			if err != nil || entry.IsDir() {
				return nil
			}
			data, size, err := folder.ReadFile(name, room)
			if err != nil {
				return nil
			}
			room -= size
			if room < 0 || len(files) == maxServiceFiles {
				return fmt.Errorf("%s is too large to copy into a service, which takes %s in %d files",
					copied.Source, workspace.Size(maxServiceFileBytes), maxServiceFiles)
			}
			info, err := entry.Info()
			files = append(files, sandbox.ServiceFile{
				Path: copied.Target + strings.TrimPrefix(name, copied.Source), Data: data,
				Executable: err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0,
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
