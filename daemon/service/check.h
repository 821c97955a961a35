/* `photond --check`: finds what a start would refuse, and changes nothing. */
#pragma once

#include "daemon/service/config.h"

/* `config` has been read by pt_config_read, which has judged each value on its own. */
bool pt_config_check(const pt_config *config, pt_error *err);
