import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';

// No model: each word goes out as an event of its own.
export const graph = new StateGraph(MessagesAnnotation)
  .addNode('echo', ({ messages }, { writer }) => {
    const { content } = messages.at(-1);
    for (const word of content.split(' ')) writer({ word });
    return { messages: [{ role: 'assistant', content: content.toUpperCase() }] };
  })
  .addEdge(START, 'echo')
  .addEdge('echo', END)
  .compile();
