// Starts the viewer. core/ talks to the daemon, ui/ is the page, and panels/ are its tabs.

import { maintain } from "./core/link.js";
import { followPlacement } from "./core/placement.js";
import { followScenes } from "./core/scene.js";
import { startBars } from "./ui/bars.js";
import { startCommands } from "./ui/commands.js";
import { askToken } from "./ui/dialogs.js";
import { placeIcons } from "./ui/icons.js";
import { startMessages } from "./ui/messages.js";
import { startNavigation } from "./ui/navigation.js";
import { startOpening } from "./ui/opening.js";
import { startOutline } from "./ui/outline.js";
import { startOverlay } from "./ui/overlay.js";
import { showFrame, startPicture } from "./ui/picture.js";
import { startProbe } from "./ui/probe.js";
import { startSaving } from "./ui/saving.js";
import { startSheet } from "./ui/sheet.js";
import { startTimeline } from "./ui/timeline.js";

placeIcons();
startMessages();
startBars();
startOpening();
startPicture();
startNavigation();
startCommands();
startOverlay();
startOutline();
startProbe();
startSaving();
startTimeline();
startSheet();
followPlacement();
followScenes();
maintain({ askToken, onframe: showFrame });
