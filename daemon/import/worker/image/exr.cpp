/* EXR, through OpenEXR's C++ library: Debian 12's C library reads neither DWA compression nor
 * luminance/chroma files. The image is the data window of the file's first part. */
#include <OpenEXR/ImfChannelList.h>
#include <OpenEXR/ImfFrameBuffer.h>
#include <OpenEXR/ImfHeader.h>
#include <OpenEXR/ImfIO.h>
#include <OpenEXR/ImfInputFile.h>
#include <OpenEXR/ImfPartType.h>
#include <OpenEXR/ImfRgbaFile.h>
#include <OpenEXR/ImfStandardAttributes.h>
#include <OpenEXR/ImfThreading.h>
#include <OpenEXR/ImfXdr.h>
#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <vector>

extern "C" {
#include "base/parallel.h"
#include "daemon/import/worker/image/image.h"
}

namespace {

class memory_stream : public Imf::IStream {
  public:
    explicit memory_stream(const pt_decoding *d) : IStream("picture"), file(d) {
    }
    bool read(char *out, int count) override {
        if (count < 0 || at > file->size || size_t(count) > file->size - at)
            throw std::runtime_error("it ends early");
        std::copy_n(file->data + at, count, out);
        at += size_t(count);
        return at < file->size;
    }
    uint64_t tellg() override {
        return at;
    }
    void seekg(uint64_t position) override {
        at = position;
    }

  private:
    const pt_decoding *file;
    uint64_t at = 0;
};

/* Reads the header alone. OpenEXR's readers allocate as they open a file, so the image's size must
 * be checked before one is made. */
Imf::Header read_header(const pt_decoding *d) {
    memory_stream stream(d);
    int version = 0;
    stream.seekg(4);
    Imf::Xdr::read<Imf::StreamIO>(stream, version);
    Imf::Header header;
    header.readFrom(stream, version);
    return header;
}

/* The layer named "Combined", in which Blender keeps the finished render; or else the first layer
 * with a red channel; or "". */
std::string choose_layer(const Imf::ChannelList &channels) {
    std::set<std::string> layers;
    channels.layers(layers);
    std::string chosen;
    for (const std::string &layer : layers)
        if (channels.findChannel(layer + ".R") &&
            (chosen.empty() || layer.find("Combined") != std::string::npos))
            chosen = layer;
    return chosen;
}

/* The names of the channels to read as R, G, B and A; empty if none suit. OpenEXR fills in a
 * channel that the file lacks. A name of "" stands for a copy of red. */
std::vector<std::string> choose_channels(const Imf::ChannelList &channels) {
    std::vector<std::string> names;
    for (auto channel = channels.begin(); channel != channels.end(); ++channel)
        if (std::strcmp(channel.name(), "A") != 0)
            names.emplace_back(channel.name());
    if (names.size() == 1)
        return {names[0], "", "", "A"};
    if (channels.findChannel("R") || channels.findChannel("G") || channels.findChannel("B"))
        return {"R", "G", "B", "A"};
    if (channels.findChannel("Y") && !channels.findChannel("X"))
        return {"Y", "", "", "A"};
    const std::string layer = choose_layer(channels);
    if (layer.empty())
        return {};
    return {layer + ".R", layer + ".G", layer + ".B", layer + ".A"};
}

size_t pixel_count(const pt_decoding *d) {
    return size_t(d->result.width) * d->result.height;
}

void read_channels(pt_decoding *d, const std::vector<std::string> &names) {
    memory_stream stream(d);
    Imf::InputFile file(stream);
    const Imath::Box2i &window = file.header().dataWindow();
    auto *texels = static_cast<float *>(d->texels);
    const size_t stride = 4 * sizeof(float);
    Imf::FrameBuffer frame;
    for (size_t i = 0; i < 4; i++)
        if (!names[i].empty())
            frame.insert(names[i], Imf::Slice::Make(Imf::FLOAT, texels + i, window, stride,
                                                    stride * d->result.width, 1, 1, i == 3));
    file.setFrameBuffer(frame);
    file.readPixels(window.min.y, window.max.y);
    for (size_t i = 0; names[1].empty() && i < pixel_count(d); i++)
        texels[4 * i + 1] = texels[4 * i + 2] = texels[4 * i];
}

void read_luminance_and_chroma(pt_decoding *d) {
    memory_stream stream(d);
    Imf::RgbaInputFile file(stream);
    const Imath::Box2i &window = file.dataWindow();
    std::vector<Imf::Rgba> halves(pixel_count(d));
    file.setFrameBuffer(Imf::ComputeBasePointer(halves.data(), window), 1, d->result.width);
    file.readPixels(window.min.y, window.max.y);
    auto *out = static_cast<float *>(d->texels);
    for (const Imf::Rgba &pixel : halves)
        for (float value : {pixel.r, pixel.g, pixel.b, pixel.a})
            *out++ = value;
}

void check_attributes(pt_decoding *d, const Imf::Header &header) {
    if (header.dataWindow() != header.displayWindow())
        pt_decoding_omit(d, PT_OMITS_DISPLAY_WINDOW);
    if (Imf::hasEnvmap(header) && Imf::envmap(header) == Imf::ENVMAP_CUBE)
        pt_decoding_omit(d, PT_OMITS_CUBE_MAP);
    if (!Imf::hasChromaticities(header))
        return;
    const Imf::Chromaticities &c = Imf::chromaticities(header);
    const pt_chromaticities space = {
        {{c.red.x, c.red.y}, {c.green.x, c.green.y}, {c.blue.x, c.blue.y}, {c.white.x, c.white.y}}};
    float to_rec709[3][3];
    if (!pt_chromaticities_to_rec709(&space, to_rec709)) {
        pt_decoding_omit(d, PT_OMITS_CHROMATICITIES);
        return;
    }
    /* Programs round Rec. 709's white in several ways. */
    d->result.has_chromaticities = !pt_chromaticities_are_rec709(&space, 0.001);
    d->result.chromaticities = space;
}

uint64_t span(int first, int last) {
    return last < first ? 0 : uint64_t(int64_t(last) - first + 1);
}

/* OpenEXR allocates whole tiles, however small the image is. */
bool has_outsized_tiles(const Imf::Header &header, const pt_decoding *d) {
    const uint64_t always_allowed = 1 << 20;
    return header.hasTileDescription() &&
           uint64_t(header.tileDescription().xSize) * header.tileDescription().ySize >
               std::max<uint64_t>(4 * pixel_count(d), always_allowed);
}

/* At most 8 threads, because each thread's stack counts towards max_import_bytes. */
void start_threads() {
    Imf::setGlobalThreadCount(int(std::min(pt_thread_count(), 8u)));
}

bool decode(pt_decoding *d, pt_error *err) {
    const Imf::Header header = read_header(d);
    if (header.hasType() && Imf::isDeepData(header.type()))
        return pt_fail(err, PT_E_BAD_FILE, "a deep EXR is not supported");
    const std::vector<std::string> names = choose_channels(header.channels());
    if (names.empty())
        return pt_fail(err, PT_E_BAD_FILE, "the EXR has no channel named R, G, B or Y");
    const Imath::Box2i &window = header.dataWindow();
    if (!pt_decoding_allocate(d, span(window.min.x, window.max.x), span(window.min.y, window.max.y),
                              1, err))
        return false;
    if (has_outsized_tiles(header, d))
        return pt_fail(err, PT_E_BAD_FILE, "a damaged EXR: its tiles are far larger than it is");
    static std::once_flag once;
    std::call_once(once, start_threads);
    if (names[0] == "Y" && header.channels().findChannel("RY"))
        read_luminance_and_chroma(d);
    else
        read_channels(d, names);
    check_attributes(d, header);
    pt_texels_clamp(d);
    pt_texels_unpremultiply(d);
    return true;
}

} // namespace

bool pt_decode_exr(pt_decoding *d, pt_error *err) {
    try {
        return decode(d, err);
    } catch (const std::bad_alloc &) {
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for an EXR");
    } catch (const std::exception &failure) {
        return pt_fail(err, PT_E_BAD_FILE, "a damaged or unsupported EXR: %s", failure.what());
    }
}
