/* Tells a model's lamps from what only glows, such as a label or a dashboard. */
#pragma once

#include "daemon/scene/source.h"

/* A rough guess: whether the emitters give too little light to see the other surfaces by. */
bool pt_only_glows(const pt_source *source);
