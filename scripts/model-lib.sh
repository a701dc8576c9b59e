# shellcheck shell=bash
# Shared by model.sh and real.sh. Source it; do not run it.
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
PATH=$PATH:$tools/ollama/bin

answers() { curl -fsS --noproxy localhost,127.0.0.1,::1 --max-time "${2:-3}" "$1" 2>/dev/null; }

# hf_download REPOSITORY FOLDER fetches a one-file safetensors model, and resumes a download that broke off.
hf_download() {
	local file progress=--silent
	mkdir -p "$2"
	for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
		[ ! -f "$2/$file" ] || continue
		if [ "$file" = model.safetensors ] && [ -t 2 ]; then progress=--progress-bar; fi
		curl -fL "$progress" --connect-timeout 10 --speed-limit 1000 --speed-time 60 --retry 2 --continue-at - \
			-o "$2/$file.part" "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$file" || return 1
		mv "$2/$file.part" "$2/$file"
	done
}

# modelfile SOURCE REPOSITORY prints a Modelfile. Ollama's own templates for these models have no tools.
modelfile() {
	local template=hermes
	case $2 in */SmolLM2-*) template=smollm2 ;; esac
	printf 'FROM "%s"\nTEMPLATE """%s\n"""\n' "$1" "$(cat "$root/scripts/templates/$template.gotmpl")"
	printf 'PARAMETER %s\n' 'stop <|im_end|>' 'temperature 0.2' 'repeat_penalty 1'
}

# model_name REPOSITORY prints the name that a model gets, such as smollm2-135m-instruct.
model_name() { basename "$1" | tr '[:upper:]' '[:lower:]'; }

# hf_import REPOSITORY FOLDER quantises a downloaded model into the Ollama at OLLAMA_HOST.
# At this size q8_0 loses next to nothing, and takes far less time to make than q4_K_M.
hf_import() {
	modelfile . "$1" >"$2/Modelfile"
	(cd "$2" && ollama create --quantize q8_0 "$(model_name "$1")" >create.log 2>&1) && return
	say "Ollama could not import $1: $(tail -n 1 "$2/create.log" | sed 's/.*Error: //')"
	return 1
}
