/* An ALSA plug-in that takes S24_3LE and nothing else, as many USB interfaces do. */
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>

static snd_pcm_sframes_t copy(snd_pcm_extplug_t *plug, const snd_pcm_channel_area_t *to,
                              snd_pcm_uframes_t to_offset, const snd_pcm_channel_area_t *from,
                              snd_pcm_uframes_t from_offset, snd_pcm_uframes_t frames) {
    snd_pcm_areas_copy(to, to_offset, from, from_offset, plug->channels, frames, plug->format);
    return frames;
}

SND_PCM_PLUGIN_DEFINE_FUNC(packed) {
    static const snd_pcm_extplug_callback_t callbacks = {.transfer = copy};
    snd_pcm_extplug_t *plug = calloc(1, sizeof *plug);
    snd_config_t *slave;
    *plug = (snd_pcm_extplug_t){.version = SND_PCM_EXTPLUG_VERSION, .name = "packed", .callback = &callbacks};
    int error = snd_config_search(conf, "slave", &slave);
    if (error < 0 || (error = snd_pcm_extplug_create(plug, name, root, slave, stream, mode)) < 0)
        return error;
    snd_pcm_extplug_set_param(plug, SND_PCM_EXTPLUG_HW_FORMAT, SND_PCM_FORMAT_S24_3LE);
    snd_pcm_extplug_set_slave_param(plug, SND_PCM_EXTPLUG_HW_FORMAT, SND_PCM_FORMAT_S24_3LE);
    *pcmp = plug->pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(packed);
