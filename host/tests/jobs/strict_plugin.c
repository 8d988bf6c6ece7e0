/* A mono CLAP effect that aborts if its host breaks a rule, and misbehaves when it is asked to.
 * Built with -DCRASH or -DHANG, it does that as it is loaded. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(rule) ((rule) ? (void)0 : (fputs("broken: " #rule "\n", stderr), abort()))
#define ON_MAIN(it) REQUIRE((it)->threads->is_main((it)->host) && !(it)->threads->is_audio((it)->host))
#define ON_AUDIO(it) REQUIRE((it)->threads->is_audio((it)->host) && !(it)->threads->is_main((it)->host))

typedef struct Host {
    uint32_t version[3];
    void *data, *names[4];
    const void *(*extension)(const struct Host *, const char *);
    void (*restart)(const struct Host *), (*wake)(const struct Host *), (*call_back)(const struct Host *);
} Host;
typedef struct { bool (*is_main)(const Host *), (*is_audio)(const Host *); } Threads;
typedef struct { uint32_t size, time; uint16_t space, type; uint32_t flags, id; void *cookie; int32_t note; int16_t key[3]; double value; } Event;
typedef struct Events { void *data; uint32_t (*size)(const struct Events *); const Event *(*get)(const struct Events *, uint32_t); } Events;
typedef struct { float **samples; void *doubles; uint32_t channels, latency; uint64_t constant; } Buffer;
typedef struct { int64_t time; uint32_t frames; void *transport; Buffer *in, *out; uint32_t ins, outs; const Events *events; } Process;
typedef struct { uint32_t id; char name[256]; uint32_t flags, channels; const char *type; uint32_t pair; } Port;
typedef struct { uint32_t id, flags; void *cookie; char name[256], module[1024]; double min, max, first; } Param;

enum { GAIN, DELAY, MODE, COUNT };
enum { PLAIN, EMIT_NAN, CRASH_NOW, FAIL, CLOCK, KEY, CALLED_BACK };
static const Param PARAMS[] = {
    {GAIN, 0, 0, "Gain (wet)", "", -60, 12, 0}, {DELAY, 1, 0, "Delay", "", 0, 255, 0}, {MODE, 1, 0, "Mode", "", 0, 6, 0}};

typedef struct {
    const void *table[12];
    const Host *host;
    const Threads *threads;
    double values[COUNT];
    float line[256];
    uint32_t block, latency, clock;
    bool active, running;
    _Atomic bool called_back;
} Plugin;

static void obey(Plugin *it, const Events *events) {
    for (uint32_t i = 0; i < events->size(events); i++)
        it->values[events->get(events, i)->id] = events->get(events, i)->value;
    if (it->active && it->values[DELAY] != it->latency) it->host->restart(it->host);
}

static int32_t process(Plugin *it, const Process *block) {
    ON_AUDIO(it);
    REQUIRE(it->running && block->frames >= 1 && block->frames <= it->block && block->ins == 2);
    obey(it, block->events);
    int mode = it->values[MODE];
    REQUIRE(mode == it->values[MODE]);
    if (mode == CALLED_BACK) it->host->call_back(it->host), usleep(1000);
    if (mode == CRASH_NOW && it->clock > 24000) *(volatile int *)0 = 0;
    for (uint32_t i = 0; i < block->frames; i++, it->clock++) {
        it->line[it->clock % 256] = block->in[mode == KEY].samples[0][i];
        float sample = it->line[(it->clock - it->latency) % 256];
        if (mode == EMIT_NAN) sample = NAN;
        if (mode == CLOCK) sample = it->clock * 1e-7;
        if (mode == CALLED_BACK) sample = it->called_back;
        block->out->samples[0][i] = sample * pow(10, it->values[GAIN] / 20);
    }
    return mode != FAIL;
}

static bool init(Plugin *it) {
    it->threads = it->host->extension(it->host, "clap.thread-check");
    ON_MAIN(it);
    puts("a plug-in's chatter"), fflush(stdout);
    return true;
}
static void destroy(Plugin *it) { ON_MAIN(it), REQUIRE(!it->active), free(it); }
static bool activate(Plugin *it, double rate, uint32_t least, uint32_t most) {
    ON_MAIN(it), REQUIRE(!it->active);
    it->block = most, it->latency = it->values[DELAY];
    return it->active = rate != 8000;
}
static void deactivate(Plugin *it) { ON_MAIN(it), REQUIRE(it->active && !it->running), it->active = false; }
static bool start(Plugin *it) { ON_AUDIO(it), REQUIRE(it->active && !it->running); return it->running = true; }
static void stop(Plugin *it) { ON_AUDIO(it), REQUIRE(it->running), it->running = false; }
static void reset(Plugin *it) { ON_AUDIO(it), memset(it->line, 0, sizeof it->line), it->clock = 0; }
static void on_main(Plugin *it) { ON_MAIN(it), it->called_back = true; }

static uint32_t count_ports(Plugin *it, bool is_input) { ON_MAIN(it); return 1 + is_input; }
static bool port(Plugin *it, uint32_t index, bool is_input, Port *port) { *port = (Port){index, "", !index, 1, "mono", -1}; return true; }
static uint32_t count_params(Plugin *it) { ON_MAIN(it); return COUNT; }
static bool param(Plugin *it, uint32_t index, Param *param) { *param = PARAMS[index]; return true; }
static bool show(Plugin *it, uint32_t id, double value, char *text, uint32_t size) { return snprintf(text, size, id == GAIN ? "%.1f dB" : "%.0f", value); }
static void flush(Plugin *it, const Events *events) { ON_MAIN(it), REQUIRE(!it->active), obey(it, events); }
static uint32_t latency(Plugin *it) { ON_MAIN(it), REQUIRE(it->active); return it->latency; }

static const void *extension(Plugin *it, const char *id) {
    static const void *ports[] = {count_ports, port}, *params[] = {count_params, param, 0, show, 0, flush}, *late[] = {latency};
    return !strcmp(id, "clap.audio-ports") ? ports : !strcmp(id, "clap.params") ? params : !strcmp(id, "clap.latency") ? late : NULL;
}

static const char *FEATURES[] = {"audio-effect", NULL};
static const struct { uint32_t version[3]; const char *text[8], **features; } ABOUT = {{1, 2, 0}, {"test.strict", "Strict \033[31m"}, FEATURES};

static uint32_t count_plugins(void *factory) { return 1; }
static const void *about(void *factory, uint32_t index) { return &ABOUT; }
static Plugin *create(void *factory, const Host *host, const char *id) {
    Plugin *it = malloc(sizeof *it);
    *it = (Plugin){{&ABOUT, it, init, destroy, activate, deactivate, start, stop, reset, process, extension, on_main}, host};
    return it;
}

static bool load(const char *path) {
    printf("no line ends here"), fflush(stdout);
#if defined CRASH
    abort();
#elif defined HANG
    pause();
#endif
    return true;
}
static void unload(void) {}
static const void *factory(const char *id) {
    static const void *table[] = {count_plugins, about, create};
    return strcmp(id, "clap.plugin-factory") ? NULL : table;
}
const struct { uint32_t version[3]; const void *table[3]; } clap_entry = {{1, 2, 0}, {load, unload, factory}};
