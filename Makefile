ENV := $(CURDIR)/.env/build
export PATH := $(ENV)/bin:$(PATH)

all: build/build.ninja
	ninja -C build $(TARGET)

build/build.ninja:
	cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH=$(ENV)
