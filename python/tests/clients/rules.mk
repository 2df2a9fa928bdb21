# Programs on libraries that we did not write. Besides what the wheel needs, these need
# Node, a JDK with Maven, Cargo, a C++ compiler and curl. Paths are from the repository's root.

CLIENTS := python/tests/clients
HF_ENDPOINT ?= https://huggingface.co
CLIENT_JAR := build/clients/onnxruntime-1.23.2.jar
CLIENT_MODELS := $(addprefix build/clients/voice/en_US-ljspeech-medium,.onnx .onnx.json) \
	$(addprefix build/clients/minilm/,model.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json)
TOKENIZERS := build/clients/tokenizers

.PHONY: test-clients hugot-client

test-clients: lib command venv-newest hugot-client build/node/ready build/clients/rust/ready $(CLIENT_JAR) $(CLIENT_MODELS)
	ORT_DISABLE_TELEMETRY=1 build/python/newest/bin/pytest --quiet $(CLIENTS)

download = curl --fail --silent --show-error --location --create-dirs --output $@.part $(HF_ENDPOINT)/$(1) && mv $@.part $@

build/clients/voice/%:
	$(call download,rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/$*)

build/clients/minilm/%:
	$(call download,Xenova/all-MiniLM-L6-v2/resolve/main/$(*:model.onnx=onnx/model.onnx))

build/node/ready: $(CLIENTS)/package.json
	install -D -m 644 $< $(@D)/package.json
	cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund
	touch $@

build/clients/onnxruntime-%.jar:
	mvn --quiet --batch-mode dependency:copy -Dartifact=com.microsoft.onnxruntime:onnxruntime:$* -DoutputDirectory=$(@D)

# Cargo works on a copy, so that its lock file stays out of the source tree.
build/clients/rust/ready: $(CLIENTS)/rust/Cargo.toml $(CLIENTS)/rust/src/main.rs
	mkdir -p $(@D) && cp -r $(CLIENTS)/rust/. $(@D)
	cd $(@D) && cargo build --quiet --target-dir target
	touch $@

# The Go module's own lock file pins most of the crates.
$(TOKENIZERS)/ready: $(CLIENTS)/hugot/tokenizers.toml $(CLIENTS)/hugot/go.mod
	install -D -m 644 $< $(@D)/Cargo.toml
	go -C $(CLIENTS)/hugot mod download github.com/daulet/tokenizers
	source=$$(go -C $(CLIENTS)/hugot list -m -f '{{.Dir}}' github.com/daulet/tokenizers) && \
		install -m 644 "$$source/Cargo.lock" $(@D) && ln -sfn "$$source/src" $(@D)/src
	cd $(@D) && cargo build --quiet --target-dir target
	touch $@

# Setting CGO_LDFLAGS instead would rebuild every package that uses cgo.
hugot-client: $(TOKENIZERS)/ready
	LIBRARY_PATH="$(CURDIR)/$(TOKENIZERS)/target/debug" go -C $(CLIENTS)/hugot build -tags ORT,NODOWNLOAD -o "$(CURDIR)/build/clients/hugot"
