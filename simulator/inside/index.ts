// What is inside simulated guests: their files, and the commands that they pretend to run. Nothing is executed.
export { type CommandRule, commandsModule, scriptCommands } from "./rules";
export { answerScript } from "./shell";
